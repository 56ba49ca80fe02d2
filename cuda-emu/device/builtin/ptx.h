// The inline PTX instructions that have a stand-in. The translator turns `cvt.f32.f16 %0, %1;` into a call of
// `__ptx_cvt_f32_f16`, and refuses an instruction that is not here.

template <class T> inline void __ptx_cvt_rn_f16_f32(T &to, float x) { to = __emu_narrow_float<10>(x); }
template <class T> inline void __ptx_cvt_rn_f16_f64(T &to, double x) { to = __emu_narrow<10>(x); }
inline void __ptx_cvt_f32_f16(float &to, unsigned short x) { to = __emu_widen<10>(x); }
inline void __ptx_cvt_f64_f16(double &to, unsigned short x) { to = __emu_widen<10>(x); }
template <class T> inline void __ptx_bfind_u32(T &to, unsigned x) { to = 31 - __clz(x); }
inline void __ptx_trap() { __trap(); }
inline void __ptx_membar_cta() { __threadfence_block(); }
inline void __ptx_membar_gl() { __threadfence(); }
inline void __ptx_membar_sys() { __threadfence(); }
template <class T> inline void __ptx_mov_u32(T &to, unsigned x) { to = x; }
template <class T> inline void __ptx_mov_u64(T &to, __emu::u64 x) { to = x; }

// Special registers.
inline unsigned __ptx_laneid() { return __emu::thread_rank() % 32; }
inline unsigned __ptx_lanemask_lt() { return (1u << __ptx_laneid()) - 1; }
inline unsigned __ptx_dynamic_smem_size() { return __emu::block->dynamic_shared_bytes; }
inline __emu::u64 __ptx_globaltimer() { return clock64(); }
