// bcryptprimitives.dll, which Rust's standard library imports and Wine 8 lacks.
#include <stddef.h>

// RtlGenRandom in advapi32.dll.
unsigned char SystemFunction036(void *buffer, unsigned long length);

int ProcessPrng(void *buffer, size_t length) { return SystemFunction036(buffer, (unsigned long)length); }
