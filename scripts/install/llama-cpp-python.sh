#!/usr/bin/env bash
# Builds llama.cpp for this processor, with its Python binding, as the benchmark's
# peer, unless INGOT_LLAMA_CPP_PYTHON names a folder that has it. That takes
# minutes and no test needs it, so this file's extension keeps scripts/test from running it.
set -euo pipefail
# shellcheck source=scripts/install/packages.sh
source "$(dirname "$0")/packages.sh"

folder=$tools/llama-cpp-python
packages=(llama-cpp-python==0.3.38 diskcache==5.6.3)
pins="${packages[*]} $(g++ -march=native -dM -E - </dev/null | sort | cksum)"

if [[ ${INGOT_LLAMA_CPP_PYTHON:-$folder} == "$folder" ]] && ! holds "$folder" "$pins"; then
	echo "building llama.cpp into $folder" >&2
	rm -rf "$folder"
	mkdir -p "$folder"
	echo 'set(LLAMA_BUILD_COMMON OFF)' >"$folder/lean.cmake" # Only llama.cpp's own programs use it.
	CMAKE_ARGS="-DGGML_NATIVE=ON -DLLAVA_BUILD=OFF \"-DCMAKE_PROJECT_llama.cpp_INCLUDE=$folder/lean.cmake\"" \
		"${INGOT_PYTHON:?run scripts/install/python first}" -m pip install --quiet --disable-pip-version-check --no-compile \
		--no-cache-dir --no-deps --no-binary llama-cpp-python --target "$folder" "${packages[@]}" >&2
	seal "$folder" "$pins"
fi

printf "export INGOT_LLAMA_CPP_PYTHON=\${INGOT_LLAMA_CPP_PYTHON:-%q}\n" "$folder"
