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
  sanitize          the examples and a tour of the kernel families under compute-sanitizer's memcheck
  races             that tour under racecheck
  release           test, examples, sanitize, races, two NCCL ranks and a 180 s soak
  older             the libraries' tests three times, side by side: posing as sm_61, as sm_75, and with NVRTC 12.
                    It needs a bundle that was made with --cuda-12
  list              the programs in this bundle

  --programs A,B    only these programs, as the summary names them (shell patterns). sanitize takes tests by name too
  --skip A,B        not these programs
  --timeout S       seconds for each program (default 600)
  --json DIR        bench: write the results to DIR, for benches/report
  --only A,B        bench: only these workloads of `arrays` and `peers`
  --peers A,B       bench: only these of cupy, torch, compile, jax

A failure does not stop the run. A summary comes last, and the exit status is 1 if anything failed.
END
}

refuse() {
    echo "run.sh: $1" >&2
    exit 2
}

commands=() test_arguments=() workloads=() programs='' skip='' limit=600 json='' peers=''
while [ $# -gt 0 ]; do
    case $1 in
        test | examples | bench | sanitize | races | release | older | list) commands+=("$1") ;;
        --programs | --skip | --timeout | --json | --only | --peers)
            [ -n "${2:-}" ] || refuse "$1 needs a value"
            ;;&
        --programs) programs=$2; shift ;;
        --skip) skip=$2; shift ;;
        --timeout) limit=$2; shift ;;
        --json) mkdir -p "$2" && json=$(realpath "$2") || exit 2; shift ;;
        --only) workloads=(--only "$2"); shift ;;
        --peers) peers=$2; shift ;;
        --) test_arguments=("${@:2}"); break ;;
        -h | --help) usage; exit ;;
        *) refuse "there is no command or option $1; see --help" ;;
    esac
    shift
done
[ ${#commands[@]} -gt 0 ] || { usage >&2; exit 2; }
[[ $limit =~ ^[0-9]+$ ]] || refuse "--timeout needs a number of seconds, not $limit"
[[ ${#test_arguments[@]} -eq 0 || (${commands[*]} =~ test|sanitize|races|older && ! ${commands[*]} =~ release) ]] ||
    refuse "only test, sanitize, races and older take arguments after --"
[ -z "$json" ] || [ -z "$(echo "$json"/*.json)" ] || refuse "$json holds results already, and two runs must not mix"

bundle=$(dirname "$(realpath "$0")")
scratch=$(mktemp -d) || exit 2
# An interrupt reaches neither the lanes nor what runs under `timeout`.
trap 'kill $(jobs -p) $(cat /dev/null "$scratch"/*.pid) 2>/dev/null; rm -rf "$scratch"' EXIT
trap 'exit 130' INT
cd "$scratch" || exit 2
unpack() {
    if command -v xz >/dev/null; then tar -xJf "$bundle/$1"; else python3 -W ignore -m tarfile -e "$bundle/$1"; fi
}
unpack programs.tar.xz || exit 2

# A missing GPU must fail, not fall back to the emulator.
export CUDA_SAFE_DEVICE=${CUDA_SAFE_DEVICE:-gpu} PYTHONUNBUFFERED=1
summary=$scratch/summary
: >"$summary"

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
    local label="$1 $2" start=$SECONDS log verdict detail
    if matches "$2" "$skip" || ! matches "$2" "${programs:-*}"; then return; fi
    echo "=== $label"
    log=$scratch/$BASHPID
    # The shell heeds an interrupt at once only in `wait`.
    {
        (echo $BASHPID >"$log.pid" && exec timeout --kill-after=5 "$limit" "${@:3}") </dev/null 2>&1 | tee "$log"
        exit "${PIPESTATUS[0]}"
    } &
    wait $!
    case $? in
        0) verdict=ok ;;
        124 | 137) verdict=TIMEOUT ;;
        *) verdict=FAILED ;;
    esac
    rm -f "$log.pid"
    detail=$(grep -aoE '[0-9]+ passed; [0-9]+ failed|(ERROR|RACECHECK) SUMMARY.*' "$log" | tail -n 1)
    detail+=$(awk '/^test .* \.\.\. FAILED$/ { printf "\n           %s", $2 }' "$log")
    printf '%-8s %-40s %4d s  %s\n' $verdict "$label" $((SECONDS - start)) "$detail" | tee -a "$summary"
}

failures() {
    grep -cE '^(FAILED|TIMEOUT)' "$summary"
}

python_groups() {
    [ -f python/library.so ] || return
    if [ "$CUDA_SAFE_DEVICE" = cpu ]; then echo files numpy; else echo files torch cupy; fi
}

run_list() {
    printf '%s\n' test/* examples/* bench/*
    for group in $(python_groups); do echo "examples/python-$group"; done
}

# tests_among A,B [BUT_NOT,C]
tests_among() {
    for program in test/*; do
        if matches "${program#*/}" "$1" && ! matches "${program#*/}" "${2:-}"; then
            attempt test "${program#*/}" "$scratch/$program" --include-ignored "${test_arguments[@]}"
        fi
    done
}

run_test() {
    tests_among '*'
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

# These tests reach every kernel family, at sizes that the sanitizer can bear.
tour_tests=(sanitizer_tour any_choice_of_bytes packs:: few_bins strip in_pairs two_packs an_operation_at_a_time
    voting_and_wide large_tiles_agree_with_the_host split_sums_agree_with_the_host first::of_scans)

# tour PART TOOL BINARY...
tour() {
    for program in "${@:3}"; do
        program=test/gpuarray-$program
        # With two test threads racecheck hangs.
        attempt "$1" "${program#*/}" "${sanitizer[@]}" --tool "$2" \
            "$scratch/$program" --test-threads 1 "${tour_tests[@]}" "${test_arguments[@]}"
    done
}

run_races() {
    tour races racecheck suite unit
}

# sanitize_examples A,B [BUT_NOT,C]
sanitize_examples() {
    for program in examples/*; do
        local arguments=()
        if ! matches "${program#*/}" "$1" || matches "${program#*/}" "${2:-}"; then continue; fi
        # Its seventh twin faults on purpose.
        [ "${program#*/}" != runtime_ports ] || arguments=(vector_sum reduction streams texture graph managed)
        # The sanitizer fails a program that makes no CUDA call, and an example may choose the CPU.
        attempt sanitize "${program#*/}" "${sanitizer[@]}" --tool memcheck --require-cuda-init no \
            "$scratch/$program" "${arguments[@]}"
    done
}

# These index far out of range on purpose.
sanitize_rust_kernels() {
    [ ! -f test/suite-kernels ] ||
        attempt sanitize suite-kernels "${sanitizer[@]}" --tool memcheck "$scratch/test/suite-kernels" \
            --test-threads 1 faults::
}

run_sanitize() {
    sanitize_examples '*'
    if [ -z "$programs" ]; then
        # A bundle may hold the examples alone.
        [ ! -f test/gpuarray-unit ] || tour sanitize memcheck suite unit
        sanitize_rust_kernels
        return
    fi
    for program in test/*; do
        attempt sanitize "${program#*/}" "${sanitizer[@]}" --tool memcheck --leak-check full \
            "$scratch/$program" --include-ignored "${test_arguments[@]}"
    done
}

# NCCL lets two ranks share a card only if they seem to be on two hosts.
two_ranks() {
    attempt example two-ranks env WORLD_SIZE=2 MASTER_ADDR=127.0.0.1 NCCL_SOCKET_IFNAME=lo NCCL_IB_DISABLE=1 bash -c \
        'RANK=1 NCCL_HOSTID=second "$0" & RANK=0 NCCL_HOSTID=first "$0"; first=$?; wait $! && exit $first' \
        "$scratch/examples/data_parallel"
}

# Together, these tests of gpuarray-suite would not fit in the card's memory.
large_tests=(large:: sizes:: 2_to_the_31 past_four_billion)
# Arguments for its three parts. NCCL's tests have deadlines, which a busy machine would miss.
only_large=(--include-ignored --test-threads 1 "${large_tests[@]}")
only_ranks=(--include-ignored collective)
all_others=(--include-ignored --skip=collective "${large_tests[@]/#/--skip=}")

# Under memcheck, a graph's conditional node faults if another process shares the card. The unit tests have some too.
with_conditional_nodes=loops,pagerank

# lane NAME: a part of `release` that can share the card with the others.
lane() {
    case $1 in
        large) attempt large gpuarray-suite "$scratch/test/gpuarray-suite" "${only_large[@]}" ;;
        arrays)
            attempt test gpuarray-suite "$scratch/test/gpuarray-suite" "${all_others[@]}"
            attempt ranks gpuarray-suite "$scratch/test/gpuarray-suite" "${only_ranks[@]}"
            tests_among 'gpuarray-*' gpuarray-suite,gpuarray-numpy,gpuarray-nvrtc
            ;;
        numpy) tests_among gpuarray-numpy,gpuarray-nvrtc ;;
        driver) tests_among '*' 'gpuarray-*,cuda-safe-stress,root-soak' ;;
        examples) run_examples; two_ranks; sanitize_examples '*' $with_conditional_nodes; sanitize_rust_kernels ;;
        races) run_races ;;
        memcheck) tour sanitize memcheck suite ;;
    esac
}

# side_by_side FUNCTION NAME...
side_by_side() {
    local name
    for name in "${@:2}"; do
        { "$1" "$name"; : >"$scratch/$name.ended"; } 2>&1 | sed -u "s/^/[$name] /" &
    done
    wait
    for name in "${@:2}"; do
        [ -f "$scratch/$name.ended" ] || echo "FAILED   lane $name was cut short" >>"$summary"
    done
}

run_release() {
    # These two may read the memory of the whole card.
    attempt test cuda-safe-stress "$scratch/test/cuda-safe-stress" --include-ignored
    attempt test root-soak "$scratch/test/root-soak" --seconds 180
    side_by_side lane large arrays numpy driver examples races memcheck
    sanitize_examples $with_conditional_nodes
    tour sanitize memcheck unit
}

# as_older SETTING NAME PROGRAM ARGUMENT...
as_older() {
    local setting=()
    [ "$1" = nvrtc-12 ] || setting+=("CUDA_SAFE_POSE_AS=$1")
    [ "$1" = sm_75 ] || setting+=("CUDA_NVRTC_LIBRARY=$scratch/nvidia/cuda_nvrtc/lib")
    attempt "$1" "$2" env "${setting[@]}" "$scratch/test/$3" "${@:4}" "${test_arguments[@]}"
}

# older_lane SETTING.PART
older_lane() {
    local setting=${1%.*} program name arguments=(--include-ignored)
    # Its kernel has instructions that only Hopper and later cards have.
    [ "$setting" = nvrtc-12 ] || arguments+=(--skip=tiles_move_through_two_maps)
    if [ "${1#*.}" = suite ]; then
        as_older "$setting" gpuarray-suite gpuarray-suite "${all_others[@]}"
        return
    fi
    for program in test/{gpuarray,cuda-safe,cuda-runtime}-*; do
        name=${program#*/}
        # The stress test needs the card to itself, and gpuarray-nvrtc runs nothing on it.
        matches "$name" gpuarray-suite,cuda-safe-stress,gpuarray-nvrtc || as_older "$setting" "$name" "$name" "${arguments[@]}"
    done
}

run_older() {
    [ -f "$bundle/cuda-12.tar.xz" ] || refuse "older needs NVRTC 12: make the bundle with --cuda-12"
    unpack cuda-12.tar.xz || exit 2
    # Each context takes half a gigabyte, and the driver makes one at a time. More at once than this fill the card.
    RUST_TEST_THREADS=4 side_by_side older_lane {sm_61,sm_75,nvrtc-12}.{suite,others}
    for setting in sm_61 sm_75 nvrtc-12; do
        as_older $setting large gpuarray-suite "${only_large[@]}"
        as_older $setting ranks gpuarray-suite "${only_ranks[@]}"
    done
}

installed_peers() {
    # PyTorch makes the data for all of them.
    python3 -c 'from importlib.util import find_spec as has
peers = {"cupy": "cupy", "torch": "torch", "compile": "torch", "jax": "jax"}
print(",".join(peer for peer, package in peers.items() if has(package) and has("torch")))' 2>/dev/null
}

# Says what the results were measured on. `benches/report` refuses a folder without it.
describe_run() {
    local banner
    banner=$(nvidia-smi 2>/dev/null)
    printf '{"build": "%s", "driver": "%s", "cuda": "%s", "processor": "%s", "cores": %d, "failed": %d}\n' \
        "$(cat "$bundle/BUILD")" \
        "$(sed -n 's/.*Driver Version: *\([0-9]*\).*/\1/p' <<<"$banner")" \
        "$(sed -n 's/.*CUDA Version: *\([0-9.]*\).*/\1/p' <<<"$banner")" \
        "$(sed -n '/^model name/{s/.*: //;s/([A-Z]*)//g;p;q}' /proc/cpuinfo)" "$(nproc)" "$1"
}

run_bench() {
    local earlier_failures
    earlier_failures=$(failures)
    for program in bench/*; do
        local name=${program#*/}
        if [ "$name" = arrays ]; then
            # First calls are timed with an empty disk cache, and then with a full one.
            local arrays=(env "CUDA_SAFE_CACHE_DIR=$scratch/kernels" "$scratch/$program")
            attempt bench arrays "${arrays[@]}" "${workloads[@]}" ${json:+--json "$json/ours.json"}
            [ ${#workloads[@]} -gt 0 ] ||
                attempt bench arrays "${arrays[@]}" --only add_f32,chain ${json:+--json "$json/cached.json"}
        elif [ "$name" = sweep ]; then
            # The peers check the sweep's results, so they need its file.
            local ours=${json:-$scratch}/sweep.json
            attempt bench sweep "$scratch/$program" --json "$ours"
            [ ! -f "$ours" ] || [ -z "$(installed_peers)" ] ||
                attempt bench sweep_peers python3 "$bundle/sweep_peers.py" --ours "$ours" \
                    --peers "${peers:-$(installed_peers)}" ${json:+--json "$json/sweep_peers.json"}
        elif [ "$name" = programs ]; then
            # An empty disk cache, for the first calls. The peers read its inputs, 7 GB of them, and check its results.
            local ours=${json:-$scratch}/programs.json inputs=$scratch/inputs
            attempt bench programs env "CUDA_SAFE_CACHE_DIR=$scratch/programs-kernels" "$scratch/$program" \
                --json "$ours" --inputs "$inputs"
            [ ! -f "$ours" ] || [ -z "$(installed_peers)" ] ||
                attempt bench programs_peers python3 "$bundle/programs_peers.py" --ours "$ours" --inputs "$inputs" \
                    --peers "${peers:-$(installed_peers)}" ${json:+--json "$json/programs_peers.json"}
            rm -rf "$inputs"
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
    [ -z "$json" ] || describe_run $(($(failures) - earlier_failures)) >"$json/run.json"
}

for command in "${commands[@]}"; do
    "run_$command"
done
[ "${commands[*]}" != list ] || exit 0

echo "=== summary ($(cat "$bundle/BUILD"); CUDA_SAFE_DEVICE=$CUDA_SAFE_DEVICE)"
[ -s "$summary" ] || { echo "No program matched." >&2; exit 1; }
IFS=, read -ra wanted <<<"$programs"
for pattern in "${wanted[@]}"; do
    while read -r _ _ name _; do
        matches "$name" "$pattern" && continue 2
    done <"$summary"
    echo "FAILED   --programs $pattern matched nothing that ran" >>"$summary"
done
cat "$summary"
echo "$(failures) failed"
[ "$(failures)" -eq 0 ]
