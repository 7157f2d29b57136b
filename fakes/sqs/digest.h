/* The digests that SQS reports. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define MD5_SIZE 16

void digest_md5(const void *data, size_t size, uint8_t md5[MD5_SIZE]);

struct hex_digest {
    char text[65];
};

struct hex_digest digest_md5_hex(const void *data, size_t size);
struct hex_digest digest_sha256_hex(const void *data, size_t size);
