// `new` and `delete`, which would otherwise come from the C++ library.

void *operator new(size_t __bytes) { return __builtin_malloc(__bytes); }
void *operator new[](size_t __bytes) { return __builtin_malloc(__bytes); }
void operator delete(void *p) noexcept { __builtin_free(p); }
void operator delete[](void *p) noexcept { __builtin_free(p); }
void operator delete(void *p, size_t) noexcept { __builtin_free(p); }
void operator delete[](void *p, size_t) noexcept { __builtin_free(p); }
