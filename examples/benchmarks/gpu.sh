#!/usr/bin/env bash
# Run the contract tests and the speed benchmark on a GPU. The argument is the data folder.
set -euo pipefail
data=$(realpath "${1:?usage: gpu.sh DATA_FOLDER}")
cd "$(dirname "$0")/../.."
export PYTHONPATH="$PWD${PYTHONPATH:+:$PYTHONPATH}"
python -c "from sklattn._keras.startup import has_gpu; assert has_gpu(), 'the back end sees no GPU'"
status=0
# The tests compare results bit for bit, which a GPU gives only when asked to, and with NumPy's to
# 0.0001, which needs float32 in place of TF32.
NVIDIA_TF32_OVERRIDE=0 TF_DETERMINISTIC_OPS=1 XLA_FLAGS=--xla_gpu_deterministic_ops=true \
    python -m pytest tests/estimators/test_contract.py tests/keras/test_layers.py || status=$?
python examples/benchmarks/speed.py "$data" --parts grid generator classifier
exit "$status"
