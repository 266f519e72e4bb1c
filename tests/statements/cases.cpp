#include "tests/statements/cases.h"

#include <cblas.h>
#include <fmt/format.h>

#include "kernels/builtin.h"

namespace tunefarm::test {
namespace {

using Array = Eigen::ArrayXXd;

Array turned(const Array& a) { return a.transpose(); }
Array row_sums(const Array& a) { return a.rowwise().sum(); }
Array along_rows(const Array& column, const Array& like) { return column.replicate(1, like.cols()); }
Array down_columns(const Array& row, const Array& like) { return turned(row).replicate(like.rows(), 1); }
Array row_means(const Array& a) { return a.rowwise().mean(); }
Array centred(const Array& a) { return a - along_rows(row_means(a), a); }
Array rms_normalized(const Array& a, double eps) {
  return a / along_rows((row_means(a * a) + eps).sqrt(), a);
}

Array softmax_of(const Array& a) {
  const Array powers = (a - along_rows(a.rowwise().maxCoeff(), a)).exp();
  return powers / along_rows(row_sums(powers), a);
}

Array truth(const Eigen::Array<bool, Eigen::Dynamic, Eigen::Dynamic>& holds) { return holds.cast<double>(); }

Array product(const Array& a, const Array& b) {
  const auto m = static_cast<int>(a.rows());
  const auto k = static_cast<int>(a.cols());
  const auto n = static_cast<int>(b.cols());
  Array c(m, n);
  if (k == 0) return Array::Zero(m, n);
  cblas_dgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, m, n, k, 1, a.data(), m, b.data(), k, 0, c.data(),
              m);
  return c;
}

Eigen::Index batches_of(const Host& host) {
  return host.sizes.contains("batch") ? host.sizes.at("batch") : 1;
}

Array matrix_of(Host& host, const std::string& name, Eigen::Index batch) {
  const Eigen::Index rows = host[name].rows() / batches_of(host);
  return host[name].middleRows(batch * rows, rows);
}

Array stacked(const Host& host, const std::function<Array(Eigen::Index)>& matrix) {
  Array all;
  for (Eigen::Index batch = 0; batch < batches_of(host); ++batch) {
    const Array one = matrix(batch);
    all.conservativeResize(all.rows() + one.rows(), one.cols());
    all.bottomRows(one.rows()) = one;
  }
  return all;
}

Case builtin(const std::string& name) {
  const auto has = [name](const std::string& word) {
    return (name + "-").find(word + "-") != std::string::npos;
  };
  const auto work_out = [has](Host& h) {
    if (has("axpy")) h["y"] += h("alpha") * h["x"];
    if (has("dot")) h.set("result", (h["x"] * h["y"]).sum());
    if (has("nrm2")) h.set("result", h["x"].matrix().norm());
    if (has("gemv"))
      h["y"] = h("alpha") * product(has("-t") ? turned(h["a"]) : h["a"], h["x"]) + h("beta") * h["y"];
    if (has("ger")) h["a"] += h("alpha") * product(h["x"], turned(h["y"]));
    if (has("softmax")) h["y"] = softmax_of(h["x"]);
    if (has("rmsnorm")) h["y"] = rms_normalized(h["x"], h("eps")) * down_columns(h["weight"], h["x"]);
    if (has("layernorm")) {
      h["y"] = rms_normalized(centred(h["x"]), h("eps")) * down_columns(h["weight"], h["x"]) +
               down_columns(h["bias"], h["x"]);
    }
    if (has("transpose"))
      h["b"] = stacked(h, [&](Eigen::Index batch) { return turned(matrix_of(h, "a", batch)); });
    if (!has("gemm")) return;
    const Array plain = stacked(h, [&](Eigen::Index batch) {
      const Array a = matrix_of(h, "a", batch);
      const Array b = matrix_of(h, "b", batch);
      return product(has("-tn") || has("-tt") ? turned(a) : a, has("-nt") || has("-tt") ? turned(b) : b);
    });
    const auto scale = [&](const char* name) { return h.values.contains(name) ? h(name) : 1; };
    const Array scaled = scale("alpha") * scale("scale_a") * scale("scale_b") * plain;
    h["c"] = scale("scale_c") * (has("-scaled") ? Array(scaled + h("beta") * h["c"]) : scaled);
  };
  return {builtin_request(name).value(), work_out};
}

Case packed_totals() {
  return {{"y = a*x + y; s = dot(y, y); t = dot(x, y); u = reduce<min>(y)", "x[n], y[n]"}, [](Host& h) {
            h["y"] += h("a") * h["x"];
            h.set("s", (h["y"] * h["y"]).sum());
            h.set("t", (h["x"] * h["y"]).sum());
            h.set("u", h["y"].minCoeff());
          }};
}

Case row_folds(const std::string& layout) {
  return {{"y = A*x; p = reduce_rows<min>(A); q = reduce_rows<max>(A) + y", "x[n], A[m, n] " + layout},
          [](Host& h) {
            h["y"] = product(h["A"], h["x"]);
            h["p"] = h["A"].rowwise().minCoeff();
            h["q"] = h["A"].rowwise().maxCoeff() + h["y"];
          }};
}

// A residual is added in place, and the row's scale is a result too.
Case residual_norm() {
  return {{"R += X; s = 1 / sqrt(reduce_rows<sum>(R .* R)/n + eps); X = R .* s .* w",
           "X[m, n], R[m, n] ld=pitch, w[n]"},
          [](Host& h) {
            h["R"] += h["X"];
            h["s"] = (row_means(h["R"] * h["R"]) + h("eps")).rsqrt();
            h["X"] = h["R"] * along_rows(h["s"], h["R"]) * down_columns(h["w"], h["R"]);
          }};
}

// Returns one value for each row of a batch, from a column with the batch's matrices below each other.
Array by_matrix(const Host& host, const Array& column) {
  return turned(column.reshaped(column.size() / batches_of(host), batches_of(host)));
}

// Each way in which a vector meets a matrix, and in which rows are fused or kept apart.
std::vector<Case> row_cases() {
  return {
      residual_norm(),
      {{"B = A .* x - y; D = as_col(y) - as_row(x); T = S .* as_row(x) + as_col(x) - reduce_cols<max>(S)",
        "A[m, n], S[n, n], x[n], y[m]"},
       [](Host& h) {
         const Array& a = h["A"];
         const Array& s = h["S"];
         h["B"] = a * down_columns(h["x"], a) - along_rows(h["y"], a);
         h["D"] = along_rows(h["y"], a) - down_columns(h["x"], a);
         h["T"] = s * down_columns(h["x"], s) + along_rows(h["x"], s) -
                  down_columns(turned(s.colwise().maxCoeff()), s);
       }},
      {{"low = reduce_rows<min>(S); S = (S - low) .* as_row(low)", "S[n, n]"},
       [](Host& h) {
         h["low"] = h["S"].rowwise().minCoeff();
         h["S"] = (h["S"] - along_rows(h["low"], h["S"])) * down_columns(h["low"], h["S"]);
       }},
      {{"C = max(A*B + bias, 0) .* gain", "A[batch, m, k], B[k, n], bias[n], gain[m]"},
       [](Host& h) {
         const Array c = product(h["A"], h["B"]);
         h["C"] =
             (c + down_columns(h["bias"], c)).max(0) * along_rows(h["gain"].replicate(batches_of(h), 1), c);
       }},
      {{"top = reduce_rows<max>(X); y = top + log(reduce_rows<sum>(exp(X - top)))", "X[batch, m, n] half"},
       [](Host& h) {
         h["top"] = by_matrix(h, h["X"].rowwise().maxCoeff());
         h["y"] = by_matrix(h, row_sums(h["X"].exp()).log());
       }},
      {{"p = reduce_rows<sum>(X); q = 2*p; Y = X - reduce_cols<max>(X)",
        "X[batch, m, n] ld=pitch stride=apart"},
       [](Host& h) {
         h["p"] = by_matrix(h, row_sums(h["X"]));
         h["q"] = 2 * h["p"];
         h["Y"] = stacked(h, [&](Eigen::Index batch) {
           const Array x = matrix_of(h, "X", batch);
           return Array(x.rowwise() - x.colwise().maxCoeff());
         });
       }},
      {{"B = A .* y; y = a*A*x + b*y; A = A - outer(y, x) / norm2(x) + c*B; C = c*C + y; s = reduce<max>(A)",
        "A[m, n], C[m, n], x[n] stride=step, y[m]"},
       [](Host& h) {
         h["B"] = h["A"] * along_rows(h["y"], h["A"]);
         h["y"] = h("a") * product(h["A"], h["x"]) + h("b") * h["y"];
         h["A"] += h("c") * h["B"] - product(h["y"], turned(h["x"])) / h["x"].matrix().norm();
         h["C"] = h("c") * h["C"] + along_rows(h["y"], h["A"]);
         h.set("s", h["A"].maxCoeff());
       }},
      {{"A = A - reduce_cols<sum>(A)/m", "A[m, n] col"},
       [](Host& h) { h["A"] = turned(centred(turned(h["A"]))); }},
      // A later statement sees Q rounded, which changes all its elements but the zeros.
      {{"Q = (A - reduce_rows<min>(A)) * 1025/1024; E = Q == (A - reduce_rows<min>(A)) * 1025/1024",
        "A[m, n], Q[m, n] bfloat16"},
       [](Host& h) {
         h["Q"] = (h["A"] - along_rows(h["A"].rowwise().minCoeff(), h["A"])) * 1025 / 1024;
         h["E"] = truth(h["Q"] == 0);
       }},
  };
}

Case many_totals() {
  constexpr int kTotals = 40;
  std::string statements;
  for (int i = 0; i < kTotals; ++i) statements += fmt::format("s{0} = dot(x + {0}, y);", i);
  return {{statements, "x[n], y[n]"}, [](Host& h) {
            for (int i = 0; i < kTotals; ++i) h.set(fmt::format("s{}", i), ((h["x"] + i) * h["y"]).sum());
          }};
}

}  // namespace

std::vector<Case> builtins(const std::vector<std::string>& names, std::vector<Case> all) {
  for (const std::string& name : names) all.push_back(builtin(name));
  return all;
}

std::vector<Case> language_cases() {
  std::vector<Case> all{
      {{"p = -x + a*y - 2.5; q = x .* y; r = x ./ y + x / a + a / x; s = min(x, y) + 2*max(x, 0.75); t = "
        "abs(x - y) / n",
        "x[n], y[n]"},
       [](Host& h) {
         const Array& x = h["x"];
         const Array& y = h["y"];
         h["p"] = -x + h("a") * y - 2.5;
         h["q"] = x * y;
         h["r"] = x / y + x / h("a") + h("a") / x;
         h["s"] = x.min(y) + 2 * x.max(0.75);
         h["t"] = (x - y).abs() / static_cast<double>(x.size());
       }},
      {{"lt = x < y; le = x <= y; gt = x > y; ge = x >= y; eq = x == y; ne = x != y; f = floor(4*x); c = "
        "ceil(4*x)",
        "x[n], y[n] stride=step offset=first"},
       [](Host& h) {
         const Array& x = h["x"];
         const Array& y = h["y"];
         h["lt"] = truth(x < y);
         h["le"] = truth(x <= y);
         h["gt"] = truth(x > y);
         h["ge"] = truth(x >= y);
         h["eq"] = truth(x == y);
         h["ne"] = truth(x != y);
         h["f"] = (4 * x).floor();
         h["c"] = (4 * x).ceil();
       }},
      {{"a = sqrt(X); b = pow(X, Y); c = exp(X); d = log(X); e = sin(X); f = cos(X); g = tan(X); h = "
        "tanh(X); i = erf(X)",
        "X[m, n], Y[m, n] half ld=pitch"},
       [](Host& h) {
         const Array& x = h["X"];
         h["a"] = x.sqrt();
         h["b"] = x.pow(h["Y"]);
         h["c"] = x.exp();
         h["d"] = x.log();
         h["e"] = x.sin();
         h["f"] = x.cos();
         h["g"] = x.tan();
         h["h"] = x.tanh();
         h["i"] = x.unaryExpr([](double value) { return std::erf(value); });
       }},
      {{"a = norm1(x); b = norm2(x); c = norm_inf(x); d = reduce<sum>(A) + reduce<max>(x); e = dot(A, B) * f",
        "x[n], A[m, n] col, B[m, n]"},
       [](Host& h) {
         h.set("a", h["x"].matrix().lpNorm<1>());
         h.set("b", h["x"].matrix().norm());
         h.set("c", h["x"].abs().maxCoeff());
         h.set("d", h["A"].sum() + h["x"].maxCoeff());
         h.set("e", (h["A"] * h["B"]).sum() * h("f"));
       }},
      packed_totals(),
      many_totals(),
      {{"x = x / norm2(x); s = reduce<sum>(x); y = y - s*x", "x[n], y[n]"},
       [](Host& h) {
         h["x"] /= h["x"].matrix().norm();
         h.set("s", h["x"].sum());
         h["y"] -= h("s") * h["x"];
       }},
      row_folds("row"),
      {{"p = reduce_cols<sum>(A); q = reduce_cols<min>(A); r = reduce_cols<max>(abs(A)); s = "
        "reduce_rows<sum>(A); t = x*A",
        "A[m, n], x[m]"},
       [](Host& h) {
         const Array a = turned(h["A"]);
         h["p"] = row_sums(a);
         h["q"] = a.rowwise().minCoeff();
         h["r"] = a.abs().rowwise().maxCoeff();
         h["s"] = row_sums(h["A"]);
         h["t"] = product(a, h["x"]);
       }},
      {{"B = repmat(A, 2, r); C = repmat(x, 3, 2); D = diag(x) + outer(x, x); y = diag(S); t = "
        "reduce<sum>(diag(S))",
        "A[m, n], x[n], S[m, m]"},
       [](Host& h) {
         h["B"] = h["A"].replicate(2, h.sizes.at("r"));
         h["C"] = h["x"].replicate(3, 2);
         h["D"] = product(h["x"], turned(h["x"]));
         h["D"].matrix().diagonal() += h["x"].matrix().col(0);
         h["y"] = h["S"].matrix().diagonal().array();
         h.set("t", h["y"].sum());
       }},
      {{"S = trans(S) + S; x = S*x", "S[n, n], x[n]"},
       [](Host& h) {
         h["S"] += turned(h["S"]);
         h["x"] = product(h["S"], h["x"]);
       }},
      {{"C = max(a*A*trans(B) + trans(repmat(bias, 1, m)), 0) - D", "A[m, k], B[n, k], bias[n], D[m, n] col"},
       [](Host& h) {
         const Array biases = turned(h["bias"].replicate(1, h["A"].rows()));
         h["C"] = (h("a") * product(h["A"], turned(h["B"])) + biases).max(0) - h["D"];
       }},
      {{"A = (A + 1)*S*S", "A[m, n], S[n, n]"},
       [](Host& h) { h["A"] = product(product(h["A"] + 1, h["S"]), h["S"]); }},
      {{"C = A*W + V", "A[batch, m, k], W[k, n], V[m, n]"},
       [](Host& h) { h["C"] = product(h["A"], h["W"]) + h["V"].replicate(batches_of(h), 1); }},
      {{"P = exp(A - repmat(reduce_rows<max>(A), 1, n)); P = P ./ repmat(reduce_rows<sum>(P), 1, n)",
        "A[m, n]"},
       [](Host& h) { h["P"] = softmax_of(h["A"]); }},
  };
  std::ranges::move(row_cases(), std::back_inserter(all));
  return all;
}

std::vector<Case> builtin_cases() {
  return builtins({"gemm-tt-col-batched-scaled-strided",
                   "gemm-half-nt",
                   "axpy",
                   "dot-half-strided",
                   "nrm2",
                   "gemv",
                   "gemv-t-col-strided",
                   "ger",
                   "ger-col-strided-padded",
                   "gemm",
                   "gemm-tn-padded",
                   "transpose",
                   "transpose-col-batched-strided",
                   "gemm-bfloat16-to-half-scaled",
                   "axpy-bfloat16-to-bfloat16-strided",
                   "transpose-half-to-bfloat16",
                   "gemv-t-half-to-half",
                   "softmax",
                   "rmsnorm-half-to-half-strided",
                   "layernorm-batched"});
}

std::vector<Template> templates() {
  const std::vector<Case> products =
      builtins({"gemm", "gemm-nt-scaled", "gemm-tn-float64", "gemm-tt-padded",
                "gemm-col-batched-scaled-strided", "gemm-half-tn-strided", "gemm-float64-nt-padded-scaled"});
  const std::map<std::string, std::string> tile{{"m", "MB MS"}, {"n", "NB NV VW"}, {"k", "KL"}};
  Case padded_rows = residual_norm();
  padded_rows.request.is_padded = true;
  const std::vector<Case> normalized = builtins(
      {"softmax-half-batched", "layernorm-float64-strided", "rmsnorm-bfloat16-to-bfloat16", "softmax"},
      {residual_norm(), padded_rows});
  return {
      {"stream",
       "",
       {},
       builtins({"axpy-strided", "dot-float64-padded", "nrm2-half", "ger"}, {packed_totals()}),
       {{"n", "BLOCK CHAINS LANES"}}},
      {"rows",
       "",
       {},
       builtins({"gemv-strided", "gemv-float64-padded", "gemv-half"}, {row_folds("row")}),
       {{"m", "ROWS"}, {"n", "ROW_BLOCK ROW_LANES"}}},
      {"columns",
       "",
       {},
       builtins({"gemv-t-strided", "gemv-col-float64-padded", "gemv-t-half"}, {row_folds("col")}),
       {{"m", "COLUMN_BLOCK COLUMN_CHAINS COLUMN_LANES"}, {"n", "COLUMN_DEPTH"}}},
      {"one_pass", "", {}, normalized, {{"m", "3"}, {"n", "PASS_TEAM PASS_HELD PASS_LANES"}}},
      {"one_pass",
       "opencl",
       {{"PASS_BLOCK", Value(1)}},
       normalized,
       {{"m", "3"}, {"n", "PASS_HELD PASS_LANES"}},
       "cpu"},
      {"turn",
       "",
       {},
       builtins({"transpose", "transpose-float64-padded", "transpose-batched-strided", "transpose-half-col"}),
       {{"m", "TILE"}, {"n", "TILE"}}},
      {"tiled", "opencl", {{"PACKED", Value(0)}}, products, tile},
      {"packed", "opencl", {{"PACKED", Value(1)}}, products, tile},
      {"tiled", "cuda", {}, products, tile},
  };
}

}  // namespace tunefarm::test
