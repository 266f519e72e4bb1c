# shellcheck shell=bash
eval "$(tunefarm completion bash)"
