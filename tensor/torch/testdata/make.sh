#!/usr/bin/env bash
# Makes the files in sources/: the lines of each package's C++ source that describe its inputs. It needs a GPU and
# PyTorch, and takes the packages from the folder $VKCUDA_TEST_MODELS if they are there.
set -euo pipefail
cd "$(dirname "$0")"
packages=${VKCUDA_TEST_MODELS:-$(mktemp -d)}
for name in mixed sized tangled custom; do
  [[ -f $packages/$name.pt2 ]] || python3 plain.py $name "$packages/$name.pt2"
  unzip -p "$packages/$name.pt2" '*wrapper.cpp' |
    sed -n '/: AOTInductorModelBase(/,/{$/p; /static void check_input_/,/^}/p; /::run_impl(/,/inputs.clear/p; /_call_function(/p; /aoti_torch_cuda_/p' |
    grep -vE '<<|stringstream|throw |^\s*(//.*)?$' >sources/$name.txt
done
