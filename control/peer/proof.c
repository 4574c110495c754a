#include "control/peer/proof.h"

#include <openssl/crypto.h>
#include <openssl/hmac.h>

#include "base/check.h"

static struct proof sign(struct slice key, struct slice text)
{
	struct proof proof;

	ASSERT(HMAC(EVP_sha256(), key.size ? (const void *)key.data : "", (int)key.size, text.data,
		    text.size, proof.bytes, NULL));
	return proof;
}

/* Each label has a key of its own, derived from the secret. */
struct proof proof_make(struct slice secret, const char *label, struct slice transcript)
{
	struct proof key = sign(secret, slice_of(label));
	struct proof proof = sign((struct slice){key.bytes, sizeof(key.bytes)}, transcript);

	OPENSSL_cleanse(&key, sizeof(key));
	return proof;
}

bool proof_equal(const struct proof *proof, struct slice offered)
{
	return offered.size == sizeof(proof->bytes) &&
	       CRYPTO_memcmp(proof->bytes, offered.data, offered.size) == 0;
}
