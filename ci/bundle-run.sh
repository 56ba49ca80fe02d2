#!/usr/bin/env bash
# The bundle's run.sh.
set -uo pipefail
shopt -s nullglob

usage() {
    cat <<'END'
usage: run.sh COMMAND... [OPTION...] [-- ARGUMENTS FOR THE TEST BINARIES]
  test              every test, with the ignored ones
  examples          every example; those that Python runs are python-files, python-torch and python-cupy
  bench             the benchmarks, and the peers that are installed
  sanitize          the examples under compute-sanitizer's memcheck
  races             a tour of the kernel families under compute-sanitizer's racecheck
  list              the programs in this bundle

  --programs A,B    only these programs (shell patterns; the peers are `peers`). sanitize takes tests by name too
  --skip A,B        not these programs
  --timeout S       seconds for each program (default 600)
  --json DIR        bench: write ours.json, peers.json and a file for each other benchmark to DIR
  --only A,B        bench: only these array workloads
  --peers A,B       bench: only these of cupy, torch, compile, jax

A failure does not stop the run. A summary comes last, and the exit status is 1 if anything failed.
END
}

commands=() test_arguments=() workloads=() programs='' skip='' limit=600 json='' peers=''
while [ $# -gt 0 ]; do
    case $1 in
        test | examples | bench | sanitize | races | list) commands+=("$1") ;;
        --programs) programs=${2:?}; shift ;;
        --skip) skip=${2:?}; shift ;;
        --timeout) limit=${2:?}; shift ;;
        --json) mkdir -p "${2:?}" && json=$(realpath "$2") || exit 2; shift ;;
        --only) workloads=(--only "${2:?}"); shift ;;
        --peers) peers=${2:?}; shift ;;
        --) test_arguments=("${@:2}"); break ;;
        -h | --help) usage; exit ;;
        *) usage >&2; exit 2 ;;
    esac
    shift
done
[ ${#commands[@]} -gt 0 ] || { usage >&2; exit 2; }

bundle=$(dirname "$(realpath "$0")")
scratch=$(mktemp -d) || exit 2
trap 'rm -rf "$scratch"' EXIT
cd "$scratch" || exit 2
if command -v xz >/dev/null; then
    tar -xJf "$bundle/programs.tar.xz"
else
    python3 -W ignore -m tarfile -e "$bundle/programs.tar.xz"
fi || exit 2

# A missing GPU must fail, not fall back to the emulator.
export CUDA_SAFE_DEVICE=${CUDA_SAFE_DEVICE:-gpu} PYTHONUNBUFFERED=1
summary=() failures=0

# matches NAME A,B
matches() {
    local patterns pattern
    IFS=, read -ra patterns <<<"$2"
    for pattern in "${patterns[@]}"; do
        [[ $1 == $pattern ]] && return
    done
    return 1
}

# attempt PART NAME COMMAND...
attempt() {
    local label="$1 $2" start=$SECONDS verdict detail
    if matches "$2" "$skip" || ! matches "$2" "${programs:-*}"; then return; fi
    echo "=== $label"
    timeout --kill-after=5 "$limit" "${@:3}" </dev/null 2>&1 | tee "$scratch/log"
    case ${PIPESTATUS[0]} in
        0) verdict=ok ;;
        124 | 137) verdict=TIMEOUT ;;
        *) verdict=FAILED ;;
    esac
    [ $verdict = ok ] || failures=$((failures + 1))
    detail=$(grep -aoE '[0-9]+ passed; [0-9]+ failed|(ERROR|RACECHECK) SUMMARY.*' "$scratch/log" | tail -n 1)
    summary+=("$(printf '%-8s %-40s %4d s  %s' $verdict "$label" $((SECONDS - start)) "$detail")")
    mapfile -t -O ${#summary[@]} summary < <(sed -n 's/^test \(.*\) \.\.\. FAILED$/           \1/p' "$scratch/log")
}

python_groups() {
    [ -f python/library.so ] || return
    if [ "$CUDA_SAFE_DEVICE" = cpu ]; then echo files numpy; else echo files torch cupy; fi
}

run_list() {
    printf '%s\n' test/* examples/* bench/*
    for group in $(python_groups); do echo "examples/python-$group"; done
}

run_test() {
    for program in test/*; do
        attempt test "${program#*/}" "$scratch/$program" --include-ignored "${test_arguments[@]}"
    done
}

run_examples() {
    for program in examples/*; do
        attempt example "${program#*/}" "$scratch/$program"
    done
    for group in $(python_groups); do
        attempt example "python-$group" python3 python/trade.py python/library.so "$group"
    done
}

# An API error is the program's to handle, and some are provoked on purpose.
sanitizer=(env "PATH=$PATH:${CUDA_HOME:-/usr/local/cuda}/bin" compute-sanitizer --error-exitcode 1 --report-api-errors no)

run_races() {
    for program in test/gpuarray-{suite,unit}; do
        # With two test threads racecheck hangs.
        attempt races "${program#*/}" "${sanitizer[@]}" --tool racecheck \
            "$scratch/$program" --test-threads 1 sanitizer_tour "${test_arguments[@]}"
    done
}

run_sanitize() {
    local memcheck=("${sanitizer[@]}" --tool memcheck)
    for program in examples/*; do
        # The sanitizer fails a program that makes no CUDA call, and an example may choose the CPU.
        attempt sanitize "${program#*/}" "${memcheck[@]}" --require-cuda-init no "$scratch/$program"
    done
    [ -n "$programs" ] || return
    for program in test/*; do
        attempt sanitize "${program#*/}" "${memcheck[@]}" --leak-check full \
            "$scratch/$program" --include-ignored "${test_arguments[@]}"
    done
}

installed_peers() {
    # PyTorch makes the data for all of them.
    python3 -c 'from importlib.util import find_spec as has
peers = {"cupy": "cupy", "torch": "torch", "compile": "torch", "jax": "jax"}
print(",".join(peer for peer, package in peers.items() if has(package) and has("torch")))' 2>/dev/null
}

run_bench() {
    for program in bench/*; do
        local name=${program#*/}
        if [ "$name" = arrays ]; then
            attempt bench arrays "$scratch/$program" "${workloads[@]}" ${json:+--json "$json/ours.json"}
        elif [ "$name" = sweep ]; then
            # The peers check the sweep's results, so they need its file.
            local ours=${json:-$scratch}/sweep.json
            attempt bench sweep "$scratch/$program" --json "$ours"
            [ ! -f "$ours" ] || [ -z "$(installed_peers)" ] ||
                attempt bench sweep_peers python3 "$bundle/sweep_peers.py" --ours "$ours" \
                    --peers "${peers:-$(installed_peers)}" ${json:+--json "$json/sweep_peers.json"}
        else
            attempt bench "$name" "$scratch/$program" ${json:+--json "$json/$name.json"}
        fi
        if [ "$name" = matmul ] && [ -n "$(installed_peers)" ]; then
            attempt bench matmul_peer python3 "$bundle/matmul_peer.py" ${json:+--json "$json/matmul_peer.json"}
        fi
    done
    peers=${peers:-$(installed_peers)}
    if [ -n "$peers" ]; then
        attempt bench peers python3 "$bundle/peers.py" --peers "$peers" "${workloads[@]}" \
            ${json:+--json "$json/peers.json"}
    else
        echo "No peers were timed: they need PyTorch."
    fi
}

for command in "${commands[@]}"; do
    "run_$command"
done
[ "${commands[*]}" != list ] || exit 0

echo "=== summary ($(cat "$bundle/BUILD"); CUDA_SAFE_DEVICE=$CUDA_SAFE_DEVICE)"
[ ${#summary[@]} -gt 0 ] || { echo "No program matched." >&2; exit 1; }
printf '%s\n' "${summary[@]}"
echo "$failures failed"
[ $failures -eq 0 ]
