"""The generated products' machine code, beside that of the kernel that was verified on an H100."""

import json

import pytest
from machine_code import Variant, copied, generated, only, tunefarm

# Matrix instructions and their fences, the copy engine's, and those of barriers and registers.
MAIN_LOOP = ("HGMMA", "QGMMA", "WARPGROUP", "SYNCS", "BAR", "UTMA", "LD", "ST")
WHOLE_KERNEL = ("HGMMA", "QGMMA", "WARPGROUP", "UTMA", "UCGABAR", "BAR", "USETMAXREG", "FENCE", "STS")

LARGE = {"CONSUMERS": 2, "SLABS": 1, "BN": 256}
WINNERS = [LARGE | {"STAGES": stages, "CLUSTER": cluster} for stages in (3, 4) for cluster in (1, 2)]
WINNERS += [{"CONSUMERS": 1, "SLABS": 1, "BN": columns, "STAGES": 8, "CLUSTER": 1} for columns in (64, 128)]


def with_types(given, result):
    """Returns the replacements that give the verified problem other types, with both factors deep."""
    (factor, factor_type, factor_bytes), (out, out_type, out_bytes) = given, result
    return (
        ("b_deep = 0", "b_deep = 1"),
        ("IN = \"'f16'\"", f"IN = \"'{factor}'\""),
        ("OUT = \"'f16'\"", f"OUT = \"'{out}'\""),
        ('"half", count = "m * n"', f'"{out_type}", count = "m * n"'),
        ('"half"', f'"{factor_type}"'),
        ("box = [64, 16]", f"box = [{128 // out_bytes}, 16]"),
        ('box = [64, "', f'box = [{128 // factor_bytes}, "'),
    )


BFLOAT16 = ("bf16", "bfloat16", 2)
A_TRANSPOSED, B_TRANSPOSED = ("a_deep = 1", "a_deep = 0"), ("b_deep = 0", "b_deep = 1")
CASES = [("gemm-half-to-half", (), winner) for winner in WINNERS] + [
    (name, replacements, WINNERS[3])
    for name, replacements in {
        "gemm-half-to-half-nt": (B_TRANSPOSED,),
        "gemm-half-to-half-tn": (A_TRANSPOSED,),
        "gemm-half-to-half-tt": (A_TRANSPOSED, B_TRANSPOSED),
        "gemm-bfloat16-to-bfloat16-nt": with_types(BFLOAT16, BFLOAT16),
        "gemm-float8-to-bfloat16-nt": with_types(("e4m3", "float8_e4m3", 1), BFLOAT16),
        "gemm-tf32-nt": with_types(("tf32", "float32", 4), ("f32", "float32", 4)),
    }.items()
]


def our_variant(folder, name, settings):
    renamed = {("BUFFERS" if key == "STAGES" else key): value for key, value in settings.items()}
    return Variant(generated(folder, name), renamed | {"FAMILY": "wgmma", "SPLIT": 1}, "wgmma_1")


def assert_alike(ours, verified):
    loop = only(ours.loop_around(("HGMMA", "QGMMA")), *MAIN_LOOP)
    assert loop == only(verified.loop_around(("HGMMA", "QGMMA")), *MAIN_LOOP)
    assert {name.split(".")[0] for name in loop} >= {"WARPGROUP", "SYNCS"}
    # The compiler may unroll the producer's loop differently, so the rest is compared by kind.
    assert set(only(ours.names(), *WHOLE_KERNEL, "SYNCS")) == set(only(verified.names(), *WHOLE_KERNEL, "SYNCS"))
    assert ours.resources["spill_bytes"] == ours.resources["stack_bytes"] == 0
    assert ours.resources["shared_bytes"] == verified.resources["shared_bytes"]


@pytest.mark.parametrize(("name", "replacements", "winner"), CASES)
def test_the_hopper_family_has_the_verified_instructions(tmp_path, name, replacements, winner):
    settings = winner | {"BAND": 8, "PIECES": 2}
    verified = Variant(copied(tmp_path, "hopper_gemm.toml", *replacements), settings, "gemm")
    assert_alike(our_variant(tmp_path, name, settings), verified)


def test_the_split_product_has_them_too(tmp_path):
    settings = {"BN": 256, "STAGES": 4, "CLUSTER": 2, "BAND": 8, "PIECES": 2}
    verified = Variant(copied(tmp_path, "split_gemm.toml"), settings, "gemm")
    assert_alike(our_variant(tmp_path, "gemm-split", LARGE | settings), verified)


def test_an_epilogue_that_reads_a_matrix_loads_pairs_and_does_not_spill(tmp_path):
    shapes = "X[m, k] half, W[n, k] half, b[n] half, R[m, n] half, Y[m, n] half"
    problem = generated(tmp_path, "--statement", "Y = max(X*trans(W) + b, 0) + R", "--shape", shapes)
    settings = LARGE | {"FAMILY": "wgmma", "BUFFERS": 4, "CLUSTER": 2, "PIECES": 2, "SPLIT": 1}
    variant = Variant(problem, settings, "wgmma_1")
    assert variant.resources["spill_bytes"] == 0
    assert variant.names().count("LDG.E.CONSTANT") == 64 + 32


WARPS = {"MS": 2, "NV": 2, "MB": 2, "NB": 2, "BUFFERS": 2, "SPLIT": 1, "MIN_BLOCKS": 1}
ARCHITECTURES = ("sm_80", "sm_86", "sm_89", "sm_90", "sm_100", "sm_120")


@pytest.mark.parametrize(
    ("name", "depth", "architectures"),
    [
        ("gemm-bfloat16", 32, ARCHITECTURES),
        ("gemm-float8", 64, ARCHITECTURES[2:]),
        ("gemm-tf32", 16, ARCHITECTURES),
        ("gemm-split", 32, ARCHITECTURES),
        ("gemm-float64", 16, ARCHITECTURES),
    ],
)
def test_the_mma_family_compiles_from_sm_80_to_sm_120(tmp_path, name, depth, architectures):
    problem = generated(tmp_path, name)
    for arch in architectures:
        variant = Variant(problem, WARPS | {"FAMILY": "mma", "KL": depth}, "mma_1", arch)
        loop = variant.loop_around(("HMMA", "QMMA", "DMMA"))
        assert only(loop, "LDGSTS") and variant.resources["spill_bytes"] == 0, arch


def test_each_generation_gets_its_own_families(tmp_path):
    def families(arch):
        answer = tunefarm(
            "check", "gemm-half", "--arch", arch, "--sample", "10", "--data-dir", "data", "--json", folder=tmp_path
        )
        return {trial["config"]["FAMILY"] for trial in json.loads(answer)["results"][0]["trials"]}

    assert families("sm_75") == {"tiled", "wmma"}
    assert families("sm_120") == {"tiled", "mma"}
