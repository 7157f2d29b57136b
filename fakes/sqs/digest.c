#include "fakes/sqs/digest.h"

/* The EVP interface loads OpenSSL's providers, which costs more than the rest of `serve`'s start.
 */
#define OPENSSL_SUPPRESS_DEPRECATED
#include <openssl/md5.h>
#include <openssl/sha.h>

void digest_md5(const void *data, size_t size, uint8_t md5[MD5_SIZE])
{
    MD5(data, size, md5);
}

static struct hex_digest to_hex(const uint8_t *bytes, size_t size)
{
    static const char digits[] = "0123456789abcdef";
    struct hex_digest hex = {0};
    for (size_t i = 0; i < size; i++) {
        hex.text[2 * i] = digits[bytes[i] >> 4];
        hex.text[2 * i + 1] = digits[bytes[i] & 15];
    }
    return hex;
}

struct hex_digest digest_md5_hex(const void *data, size_t size)
{
    uint8_t md5[MD5_SIZE];
    digest_md5(data, size, md5);
    return to_hex(md5, sizeof md5);
}

struct hex_digest digest_sha256_hex(const void *data, size_t size)
{
    uint8_t sha256[SHA256_DIGEST_LENGTH];
    SHA256_CTX context;
    SHA256_Init(&context);
    SHA256_Update(&context, data, size);
    SHA256_Final(sha256, &context);
    return to_hex(sha256, sizeof sha256);
}
