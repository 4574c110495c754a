#include <errno.h>
#include <openssl/err.h>
#include <openssl/x509v3.h>
#include <stdlib.h>

#include "base/text.h"
#include "dataplane/transport/tls/policy.h"
#include "dataplane/transport/tls/private.h"
#include "dataplane/transport/tls/stores/stores.h"

/* Java's limit on a handshake message, which a peer's chain and our list of authorities are in. */
#define MESSAGE_BYTES_MAX (32 * KIB)

/*
 * With no resumption there is no cache to bound and no ticket key to rotate, and every connection
 * meets the trust store as it is now. Frames carry their sizes, so a bare FIN hides nothing.
 */
static void set_fixed_rules(SSL_CTX *native)
{
	SSL_CTX_set_options(native, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_COMPRESSION |
					    SSL_OP_NO_TICKET | SSL_OP_CIPHER_SERVER_PREFERENCE);
#ifdef SSL_OP_NO_RX_CERTIFICATE_COMPRESSION
	/* A peer's certificates are charged by their size on the wire. */
	SSL_CTX_set_options(native, SSL_OP_NO_RX_CERTIFICATE_COMPRESSION);
#endif
	SSL_CTX_set_mode(native, SSL_MODE_RELEASE_BUFFERS | SSL_MODE_NO_AUTO_CHAIN);
	SSL_CTX_set_session_cache_mode(native, SSL_SESS_CACHE_OFF);
	SSL_CTX_set_num_tickets(native, 0);
	SSL_CTX_set_max_cert_list(native, MESSAGE_BYTES_MAX);
	SSL_CTX_set_dh_auto(native, 1);
	/* In Java, any certificate in a trust store is an anchor, whether or not it is a root. */
	X509_VERIFY_PARAM_set_flags(SSL_CTX_get0_param(native), X509_V_FLAG_PARTIAL_CHAIN);
}

static int use_keys(SSL_CTX *native, const struct tls_options *options, struct error *error)
{
	struct key_store store = {0};
	int result = keystore_load(options, &store, error);
	X509 *own = result ? NULL : sk_X509_shift(store.certificates);

	if (!result && !own && options->accepts)
		result = error_set(error, -EINVAL,
				   "there is no certificate; set ssl.keystore.location");
	if (own && !SSL_CTX_use_cert_and_key(native, own, store.key, store.certificates, 1))
		result = error_set(error, -EINVAL, "the key store cannot be used: %s",
				   tls_session_failure(NULL));
	X509_free(own);
	key_store_clear(&store);
	return result;
}

/* A client with several certificates chooses by this list. It is left out if it is too long. */
static bool name_authorities(SSL_CTX *native, STACK_OF(X509) * trusted)
{
	size_t size = 0;
	bool named = true;

	for (int i = 0; i < sk_X509_num(trusted); i++)
		size += (size_t)i2d_X509_NAME(X509_get_subject_name(sk_X509_value(trusted, i)),
					      NULL);
	for (int i = 0; size < MESSAGE_BYTES_MAX / 4 && i < sk_X509_num(trusted); i++)
		named &= SSL_CTX_add_client_CA(native, sk_X509_value(trusted, i));
	return named;
}

static int use_trust(SSL_CTX *native, const struct tls_options *options, struct error *error)
{
	struct key_store store = {0};
	int result = truststore_load(options, &store, error);
	bool used = name_authorities(native, store.certificates);

	for (int i = 0; i < sk_X509_num(store.certificates); i++)
		used &= X509_STORE_add_cert(SSL_CTX_get_cert_store(native),
					    sk_X509_value(store.certificates, i));
	if (!store.certificates && (options->connects || SSL_CTX_get_verify_mode(native)))
		used &= SSL_CTX_set_default_verify_paths(native);
	if (!result && !used)
		result = error_set(error, -EINVAL, "the trust store cannot be used: %s",
				   tls_session_failure(NULL));
	key_store_clear(&store);
	return result;
}

static int use_client_auth(SSL_CTX *native, const char *text, struct error *error)
{
	static const char *const names[] = {"none", "requested", "required"};
	static const int modes[] = {SSL_VERIFY_NONE, SSL_VERIFY_PEER,
				    SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT};
	unsigned index = 0;

	if (option_given(text) && text_parse_choice(text, names, ARRAY_SIZE(names), &index, error))
		return error_wrap(error, -EINVAL, "ssl.client.auth");
	SSL_CTX_set_verify(native, modes[index], NULL);
	return 0;
}

static int read_flag(const char *key, const char *text, bool *flag, struct error *error)
{
	if (option_given(text) && text_parse_boolean(text, flag, error))
		return error_wrap(error, -EINVAL, "%s", key);
	return 0;
}

static int read_naming(struct tls_context *context, const struct tls_options *options,
		       struct error *error)
{
	const char *algorithm = options->endpoint_identification_algorithm;

	context->current.checks_host = !algorithm || *algorithm;
	if (option_given(algorithm) && strcasecmp(algorithm, "https") != 0)
		return error_set(error, -EINVAL,
				 "ssl.endpoint.identification.algorithm: '%.64s' is neither https "
				 "nor empty",
				 algorithm);
	if (mapping_create(options->principal_mapping_rules, &context->mapping, error))
		return error_wrap(error, -EINVAL, "ssl.principal.mapping.rules");
	if (read_flag("ssl.allow.dn.changes", options->allow_dn_changes,
		      &context->allows_dn_changes, error))
		return -EINVAL;
	return read_flag("ssl.allow.san.changes", options->allow_san_changes,
			 &context->allows_san_changes, error);
}

static int configure(struct tls_context *context, const struct tls_options *options,
		     struct error *error)
{
	SSL_CTX *native = context->current.native = SSL_CTX_new(TLS_method());

	if (!native)
		return error_set(error, -ENOMEM, "cannot start OpenSSL: %s",
				 tls_session_failure(NULL));
	set_fixed_rules(native);
	if (policy_apply(native, options, &context->current.client_version, error) ||
	    read_naming(context, options, error) ||
	    use_client_auth(native, options->client_auth, error) ||
	    use_keys(native, options, error) || use_trust(native, options, error))
		return -EINVAL;
	if (options->accepts && tls_session_rehearse(context, false, error))
		return error_wrap(error, -EINVAL,
				  "its key does not work with ssl.cipher.suites and "
				  "ssl.enabled.protocols");
	if (options->accepts && options->connects && tls_session_rehearse(context, true, error))
		return error_wrap(error, -EINVAL,
				  "nodes connect to it, and its own trust store refuses its "
				  "certificate");
	return 0;
}

int tls_context_create(const struct tls_options *options, struct tls_context **created,
		       struct error *error)
{
	struct tls_context *context = calloc(1, sizeof(*context));

	if (!context)
		return error_set(error, -ENOMEM, "out of memory");
	pthread_mutex_init(&context->lock, NULL);

	int result = configure(context, options, error);

	ERR_clear_error();
	if (result)
		tls_context_destroy(context);
	else
		*created = context;
	return result;
}

void tls_context_destroy(struct tls_context *context)
{
	if (!context)
		return;
	SSL_CTX_free(context->current.native);
	mapping_destroy(context->mapping);
	pthread_mutex_destroy(&context->lock);
	free(context);
}

void tls_context_replace(struct tls_context *context, struct tls_context *next)
{
	struct tls_generation former = context->current;

	pthread_mutex_lock(&context->lock);
	context->current = next->current;
	pthread_mutex_unlock(&context->lock);
	next->current = former;
	tls_context_destroy(next);
}

static X509 *certificate_of(const struct tls_context *context)
{
	return SSL_CTX_get0_certificate(context->current.native);
}

int tls_context_check_dates(const struct tls_context *context, struct error *error)
{
	const X509 *own = certificate_of(context);

	if (own && X509_cmp_current_time(X509_get0_notAfter(own)) <= 0)
		return error_set(error, -EINVAL, "its certificate has expired");
	if (own && X509_cmp_current_time(X509_get0_notBefore(own)) >= 0)
		return error_set(error, -EINVAL, "its certificate is not valid yet");
	return 0;
}

static bool names_include(GENERAL_NAMES *names, GENERAL_NAME *wanted)
{
	for (int i = 0; i < sk_GENERAL_NAME_num(names); i++)
		if (GENERAL_NAME_cmp(sk_GENERAL_NAME_value(names, i), wanted) == 0)
			return true;
	return false;
}

static bool keeps_alternative_names(const X509 *former, const X509 *next)
{
	GENERAL_NAMES *had = X509_get_ext_d2i(former, NID_subject_alt_name, NULL, NULL);
	GENERAL_NAMES *has = X509_get_ext_d2i(next, NID_subject_alt_name, NULL, NULL);
	bool kept = true;

	for (int i = 0; i < sk_GENERAL_NAME_num(had); i++)
		kept &= names_include(has, sk_GENERAL_NAME_value(had, i));
	GENERAL_NAMES_free(had);
	GENERAL_NAMES_free(has);
	return kept;
}

int tls_context_check_successor(const struct tls_context *context, const struct tls_context *next,
				struct error *error)
{
	const X509 *former = certificate_of(context), *own = certificate_of(next);

	if (!former || !own || X509_cmp(former, own) == 0)
		return 0;
	if (!next->allows_dn_changes &&
	    X509_NAME_cmp(X509_get_subject_name(former), X509_get_subject_name(own)) != 0)
		return error_set(error, -EINVAL,
				 "the new certificate has another subject, which needs "
				 "ssl.allow.dn.changes or a restart");
	if (!next->allows_san_changes && !keeps_alternative_names(former, own))
		return error_set(error, -EINVAL,
				 "the new certificate lacks a host of the present one's, which "
				 "needs ssl.allow.san.changes or a restart");
	return tls_context_check_dates(next, error);
}
