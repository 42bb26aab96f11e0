#!/usr/bin/env bash
# usage: bundle_gpu_check.sh BUILT_PROGRAMS FOLDER
# Copies the programs with every library they load, the C library and its loader included, so that the folder
# runs on any Linux with an NVIDIA driver.
set -euo pipefail
built=$1
folder=$2
root=$(dirname "$0")/..

rm -rf "${folder:?}"/{bin,lib,libexec}
mkdir -p "$folder"/{bin,lib,libexec}
for program in thermolearn timed_run curand_peer curand_peer_fast_math; do
  strip -o "$folder/libexec/$program" "$built/$program"
  ldd "$built/$program" | grep -o '/[^ ]*' | xargs cp --dereference --update --target-directory "$folder/lib"
  cat >"$folder/bin/$program" <<'WRAPPER'
#!/bin/sh
here=$(dirname "$0")/..
exec "$here"/lib/ld-linux* --library-path "$here/lib:${LD_LIBRARY_PATH:-$here/lib}" "$here/libexec/$(basename "$0")" "$@"
WRAPPER
  chmod +x "$folder/bin/$program"
done
# The driver loads these, and they must match the bundled C library.
libc_folder=$(dirname "$(ldd "$built/thermolearn" | grep -o '/[^ ]*/libc\.so[^ ]*')")
cp --dereference "$libc_folder"/{libdl.so.2,libpthread.so.0,librt.so.1} "$folder/lib"

cp "$root/benchmarks/gpu.sh" "$folder"
cp "$root/tools/gpu_check_run.sh" "$folder/run.sh"
megabytes=$(du -sm "$folder" | cut -f1)
echo "dev: $folder holds $megabytes MiB"
((megabytes < 64))
