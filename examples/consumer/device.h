/* Device memory, on HIP or CUDA. Your own program has its allocator in place of this. A failure exits. */
#ifndef CONSUMER_DEVICE_H
#define CONSUMER_DEVICE_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

void* device_allocate(size_t bytes);
void device_free(void* memory);

/* In either direction, after the work on the default stream. */
void device_copy(void* to, const void* from, size_t bytes);

#ifdef __cplusplus
}
#endif
#endif
