//! The built-in functions and stand-in headers. The kernels assert their own results; `zero` is a run-time 0 that
//! keeps the compiler from folding them.

use crate::support::*;

#[test]
fn shuffles() {
    let body = "
        unsigned lane = t % 32;
        assert(__shfl_sync(~0u, t, 5) == t - lane + 5);
        assert(__shfl_sync(~0u, t, 9, 8) == t / 8 * 8 + 1);
        assert(__shfl_up_sync(~0u, t, 3) == (lane < 3 ? t : t - 3));
        assert(__shfl_up_sync(~0u, t, 3, 16) == (t % 16 < 3 ? t : t - 3));
        assert(__shfl_down_sync(~0u, t + 0.25, 7) == (lane < 25 ? t + 7 : t) + 0.25);
        assert(__shfl_down_sync(~0u, t, 2, 4) == (t % 4 < 2 ? t + 2 : t));
        assert(__shfl_xor_sync(~0u, 1ull << 40 | t, 17) == (1ull << 40 | (t ^ 17)));
        assert(__shfl_xor_sync(~0u, t, 8, 8) == (t & 8 ? t - 8 : t));
        if (t % 2) assert(__shfl_sync(0xaaaaaaaa, lane, 3) == 3);
        else assert(__shfl_sync(0x55555555, lane, 4) == 4);";
    check("", 96, body);
}

#[test]
fn votes_leave_out_lanes_that_do_not_exist() {
    let body = "
        unsigned all = t < 32 ? ~0u : 0xff;
        assert(__ballot_sync(~0u, t % 4 == 0) == (0x11111111 & all));
        assert(__any_sync(~0u, t == 35) == (t >= 32) && __all_sync(~0u, t != 35) == (t < 32));
        assert(__uni_sync(~0u, t < 32) && !__uni_sync(~0u, t % 2));
        assert(__match_any_sync(~0u, t % 2 * 0.5) == ((t % 2 ? 0xaaaaaaaa : 0x55555555) & all));
        int agreed;
        assert(__match_all_sync(all, t / 32, &agreed) == all && agreed);
        assert(__match_all_sync(all, t, &agreed) == 0 && !agreed);
        if (t % 8 < 2) assert(__activemask() == (0x03030303 & all));
        assert(__syncthreads_count(t % 3 == 0) == 14);
        assert(__syncthreads_or(t == 39) && !__syncthreads_and(t != 39) && __syncthreads_and(1));";
    check("", 40, body);
}

#[test]
fn atomics() {
    let preamble = "__device__ int i[5] = {0, 9, -9, -1, 0}; __device__ unsigned u[4]; __device__ float f;
        __device__ double d; __device__ unsigned long long wide; __device__ unsigned short narrow[2];";
    let body = "
        atomicSub(i, 2), atomicMin(i + 1, -int(t)), atomicMax(i + 2, t), atomicAnd(i + 3, ~(1 << t % 8));
        atomicXor(i + 4, t), atomicOr_block(u, 1 << t % 4), atomicInc(u + 1, 6), atomicDec(u + 2, 6);
        atomicAdd(&f, 0.5f), atomicAdd_system(&d, 0.25), atomicAdd(&wide, 1ull << 33);
        for (unsigned short old = 0, seen; (seen = atomicCAS(narrow + 1, old, old + 1)) != old;) old = seen;
        __syncthreads();
        assert(i[0] == -200 && i[1] == -99 && i[2] == 99 && i[3] == -256 && i[4] == 0);
        assert(u[0] == 15 && u[1] == 2 && u[2] == 5);
        assert(f == 50 && d == 25 && wide == 100ull << 33 && narrow[0] == 0 && narrow[1] == 100);";
    check(preamble, 100, body);
}

#[test]
fn vector_types_have_a_gpus_layout() {
    let body = "
        static_assert(alignof(char4) == 4 && alignof(short4) == 8 && alignof(float2) == 8 && alignof(float4) == 16);
        static_assert(sizeof(float3) == 12 && alignof(double3) == 8 && alignof(double2) == 16 && sizeof(uint3) == 12);
        float4 v = make_float4(1, 2, 3, 4 + zero);
        uint3 u = make_uint3(5, 6, 7);
        assert(v.x + v.w == 5 && dim3(u).z == 7 && dim3(2).y == 1);";
    check("", 1, body);
}

#[test]
fn math_library() {
    let preamble = "__device__ bool near(double x, double y, double error) { return fabs(x - y) <= error * fabs(y); }";
    let body = "
        float half = 0.5f + zero, nan = nanf(\"\");
        static_assert(sizeof(sqrt(half)) == 4 && sizeof(sqrt(2)) == 8 && sizeof(pow(half, 2)) == 4);
        assert(near(expf(half), 1.6487212707001282, 2e-7) && near(erff(half), 0.5204998778130465, 2e-7));
        assert(near(tgamma(double(half)), 1.772453850905516, 1e-15) && rsqrtf(half / 2) == 2 && cbrt(-8.0) == -2);
        assert(near(erfinv(0.3 + zero), 0.2724627147267544, 1e-15) && near(erfinv(-0.999), -2.3267537655135246, 1e-14));
        assert(near(erfc(erfcinv(1e-300 + zero)), 1e-300, 1e-12) && isinf(erfinv(1.0)) && isnan(erfinvf(2)));
        assert(near(normcdfinv(0.975 + zero), 1.959963984540054, 1e-15) && normcdff(zero) == half);
        assert(near(erfcx(30.0 + zero), 0.018795888861416751, 1e-15) && norm3df(2, 3, 6) == 7);
        float s, c;
        sincospif(1 + half, &s, &c);
        assert(s == -1 && c == 0 && sinpi(1e6 + zero) == 0 && near(cospif(half / 2), 0.7071067811865476, 1e-7));
        assert(fminf(nan, half) == half && fmaxf(half, nan) == half && signbit(fminf(zero, -0.0f)));
        assert(min(-1, 1u) == 1 && max(2ll, -3ll) == 2 && max(half, 1.0) == 1 && abs(zero - 3) == 3);
        int exponent;
        assert(frexpf(12 + zero, &exponent) == 0.75f && exponent == 4 && ldexp(half, 3) == 4);
        assert(roundf(2 + half) == 3 && rintf(2 + half) == 2 && fmodf(-7, 2 + zero) == -1 && llrint(-1.5) == -2);";
    check(preamble, 1, body);
}

#[test]
fn a_function_needs_no_other_beside_it() {
    check("", 1, "float y0 = zero; assert(!isnan(y0) && isfinite(y0));");
    check("", 1, "assert(max(zero, 2) == 2 && j0(zero) == 1);");
}

#[test]
fn intrinsics() {
    let body = "
        assert(__popc(0xf1 + zero) == 5 && __popcll(~0ull) == 64 && __clz(zero) == 32 && __clzll(1) == 63);
        assert(__ffs(zero) == 0 && __ffs(8) == 4 && __brev(3) == 0xc0000000 && __brevll(2) == 1ull << 62);
        assert(__umulhi(~0u, 16) == 15 && __mulhi(-1, 16) == -1 && __umul64hi(1ull << 63, 6) == 3);
        assert(__byte_perm(0x33221100, 0x77665544, 0x7250) == 0x77225500 && __mul24(0xffffff, 5) == -5);
        assert(__funnelshift_l(0x80000000, 1, 33) == 3 && __funnelshift_r(2, 1, 1) == 0x80000001);
        assert(__float_as_uint(1) == 0x3f800000 && __double2hiint(1) == 0x3ff00000 && __ldg(&zero) == 0);
        float nan = __int_as_float(0x7fc00000 + zero);
        assert(__float2int_rz(nan) == 0 && __float2int_rz(3e9f + zero) == 0x7fffffff && __float2uint_rn(zero - 1) == 0);
        assert(__float2int_rn(2.5f) == 2 && __float2int_rd(-0.5f) == -1 && __double2ll_ru(0.1) == 1);
        assert(__int2float_rz(0x7fffffff) == 2147483520.0f && __double2float_ru(1 + 1e-12) > 1);
        assert(__saturatef(nan) == 0 && __saturatef(7) == 1 && __expf(zero) == 1);
        float x = 1 + 0x1p-13f + zero, y = 1 - 0x1p-13f + zero;
        assert(__fadd_rn(__fmul_rn(x, y), -1) == 0 && __fmaf_rn(x, y, -1) == -0x1p-26f);
        int *cell = new int(7 + zero);
        long long start = clock64();
        assert(*cell == 7 && clock64() >= start);
        delete std::move(cell);
        for (int one : std::initializer_list<int>{1, 1}) assert(one == 1);";
    check("", 1, body);
}

#[test]
fn halves() {
    let body = "
        for (unsigned bits = t; bits < 0x7c00; bits += blockDim.x) {
            double x = __half2float(__ushort_as_half(bits)), step = ldexp(1.0, max(int(bits >> 10), 1) - 25);
            assert(x == (bits < 1024 ? bits : 1024 + bits % 1024) * step);
            assert(__half_as_ushort(__double2half(-x)) == (bits | 0x8000));
            assert(__half_as_ushort(__double2half(x + step / 2)) == bits + bits % 2);
            assert(__half_as_ushort(__float2half(x + step / 2)) == bits + bits % 2);
            assert(__half_as_ushort(__double2half(x + step * 0.50001)) == bits + 1);
        }
        half a = 2048, b = 1.0f;
        assert(a + b == a && __hfma(b, b, b) == half(2) && hsqrt(half(9)) == half(3) && -a < b);
        assert(__hisinf(a * a) == 1 && __hisnan(half(zero) / half(zero)));
        half2 pair = __hadd2(__floats2half2_rn(1, 2), __half2half2(b));
        assert(__low2float(pair) == 2 && __half22float2(pair).y == 3);
        assert(__shfl_xor_sync(~0u, half(t), 1) == half(t ^ 1));
        assert(__bfloat16_as_ushort(__float2bfloat16(1 + 0x1p-8f)) == 0x3f80 && float(nv_bfloat16(3e38f)) > 2.9e38f);
        assert(__bfloat16_as_ushort(__float2bfloat16(0x1p-133f)) == 1);
        __shared__ half total;
        total = 0;
        __syncthreads();
        atomicAdd(&total, b);
        __syncthreads();
        assert(total == half(32));";
    check("#include <cuda_fp16.h>\n#include <cuda_bf16.h>", 32, body);
}

#[test]
fn inline_ptx_with_a_stand_in() {
    let preamble = r#"__device__ inline void unused() { asm("prmt.b32 r, a, b, c;"); }"#;
    let body = r#"
        unsigned short narrow;
        unsigned lane;
        float wide;
        asm("cvt.rn.f16.f32 %0, %1;" : "=h"(narrow) : "f"(1.5f + zero));
        asm volatile("{ cvt.f32.f16 %0, %1; }\n"
                     : "=f"(wide) : "h"(narrow) : "memory");
        asm("mov.u32 %0, %%laneid;" : "=r"(lane));
        assert(narrow == 0x3e00 && wide == 1.5f && lane == t % 32);"#;
    check(preamble, 64, body);
}

#[test]
fn cooperative_groups() {
    let preamble = "#include <cooperative_groups.h>\n#include <cooperative_groups/reduce.h>\n\
        namespace cg = cooperative_groups;";
    let body = "
        cg::thread_block block = cg::this_thread_block();
        __shared__ unsigned mirror[64];
        mirror[block.thread_rank()] = t;
        cg::sync(block);
        assert(mirror[63 - t] == 63 - t && block.size() == 64);
        cg::thread_block_tile<8> tile = cg::tiled_partition<8>(block);
        assert(tile.thread_rank() == t % 8 && tile.meta_group_rank() == t / 8 && tile.meta_group_size() == 8);
        assert(tile.shfl(t, 2) == t / 8 * 8 + 2 && tile.ballot(t % 2) == 0xaa);
        assert(cg::reduce(tile, t, cg::plus<unsigned>()) == t / 8 * 64 + 28);
        assert(cg::tiled_partition(tile, 4).thread_rank() == t % 4);
        if (t % 32 > 10 && t % 2) {
            cg::coalesced_group active = cg::coalesced_threads();
            assert(active.size() == 11 && active.thread_rank() == (t % 32 - 11) / 2);
            assert(cg::reduce(active, t % 32, cg::greater<unsigned>()) == 31);
        }";
    check(preamble, 64, body);
}
