// One operation each, so that the compiler chooses the library routine and its registers.
#include <math.h>
#include <stdint.h>
#include <string.h>

uint8_t multiply_u8(uint8_t a, uint8_t b) { return a * b; }
uint16_t multiply_u16(uint16_t a, uint16_t b) { return a * b; }
uint32_t multiply_u32(uint32_t a, uint32_t b) { return a * b; }
uint64_t multiply_u64(uint64_t a, uint64_t b) { return a * b; }
uint32_t multiply_u16_to_32(uint16_t a, uint16_t b) { return (uint32_t)a * b; }
int32_t multiply_s16_to_32(int16_t a, int16_t b) { return (int32_t)a * b; }
int32_t multiply_s16_by_32(int16_t a, int32_t b) { return a * b; }
uint64_t multiply_u32_to_64(uint32_t a, uint32_t b) { return (uint64_t)a * b; }
int64_t multiply_s32_to_64(int32_t a, int32_t b) { return (int64_t)a * b; }

uint8_t divide_u8(uint8_t a, uint8_t b) { return a / b; }
uint16_t divide_u16(uint16_t a, uint16_t b) { return a / b; }
int16_t divide_s16(int16_t a, int16_t b) { return a / b; }
uint32_t divide_u32(uint32_t a, uint32_t b) { return a / b; }
int32_t divide_s32(int32_t a, int32_t b) { return a / b; }
uint64_t divide_u64(uint64_t a, uint64_t b) { return a / b; }

uint16_t shift_u16_by_secret(uint16_t a, uint8_t b) { return a << b; }
uint32_t shift_u32_by_secret(uint32_t a, uint8_t b) { return a << b; }
uint64_t shift_u64_by_secret(uint64_t a, uint8_t b) { return a << b; }
uint64_t shift_u64_left(uint64_t a) { return a << 13; }
uint64_t shift_u64_right(uint64_t a) { return a >> 13; }
int64_t shift_s64_right(int64_t a) { return a >> 13; }
uint64_t shift_u64_rotate(uint64_t a) { return a << 13 | a >> 51; }

uint8_t compare_u32(uint32_t a, uint32_t b) { return a < b; }
uint8_t compare_u64(uint64_t a, uint64_t b) { return a < b; }
uint8_t compare_s64(int64_t a, int64_t b) { return a < b; }
uint8_t compare_u64_equal(uint64_t a, uint64_t b) { return a == b; }

uint64_t add_u64(uint64_t a, uint64_t b) { return a + b; }
uint64_t add_u64_small(uint64_t a) { return a - 5; }
uint64_t add_u64_negate(uint64_t a) { return -a; }

uint8_t bits_clzl(uint32_t a) { return __builtin_clzl(a); }
uint8_t bits_ctzl(uint32_t a) { return __builtin_ctzl(a); }
uint8_t bits_ffsl(uint32_t a) { return __builtin_ffsl(a); }
uint8_t bits_popcountl(uint32_t a) { return __builtin_popcountl(a); }
uint8_t bits_parityl(uint32_t a) { return __builtin_parityl(a); }
uint32_t bits_bswap32(uint32_t a) { return __builtin_bswap32(a); }

float float_add(float a, float b) { return a + b; }
float float_multiply(float a, float b) { return a * b; }
float float_divide(float a, float b) { return a / b; }
uint8_t float_compare(float a, float b) { return a < b; }
float float_from_integer(int32_t a) { return (float)a; }
int32_t float_to_integer(float a) { return (int32_t)a; }
float float_sqrt(float a) { return sqrtf(a); }

void *memory_memcpy(void *a, const void *b, size_t n) { return memcpy(a, b, n); }
void *memory_memmove(void *a, const void *b, size_t n) { return memmove(a, b, n); }
void *memory_memset(void *a, uint8_t b, size_t n) { return memset(a, b, n); }
int memory_memcmp(const void *a, const void *b, size_t n) { return memcmp(a, b, n); }
void *memory_memchr(const void *a, uint8_t b, size_t n) { return memchr(a, b, n); }
size_t memory_strnlen(const char *a, size_t n) { return strnlen(a, n); }
int memory_strncmp(const char *a, const char *b, size_t n) { return strncmp(a, b, n); }
void *memory_memcpy_length(void *a, const void *b, size_t n) { return memcpy(a, b, n); }
