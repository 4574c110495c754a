/* DescribeTransactions and ListTransactions. */
#include <stdlib.h>

#include "dataplane/api/access/access.h"
#include "dataplane/api/coordinator_call.h"
#include "dataplane/api/handlers/handlers.h"
#include "dataplane/api/handlers/listing.h"
#include "dataplane/coordinator/regex.h"
#include "dataplane/txn/txns.h"
#include "protocol/messages/describe_transactions.h"
#include "protocol/messages/list_transactions.h"

static void hide_topics(const struct request *request,
			struct describe_transactions_response_transaction *described)
{
	int32_t count = described->topic_count;

	described->topic_count = 0;
	for (int32_t i = 0; i < count; i++)
		if (access_allows(request, ACL_DESCRIBE, ACL_TOPIC, described->topics[i].name))
			described->topics[described->topic_count++] = described->topics[i];
}

static void merge_description(struct request *request, void *part, const void *body, int16_t error)
{
	struct describe_transactions_response_transaction *described = part;
	const struct describe_transactions_response *response = body;

	if (response)
		*described = response->transactions[0];
	else
		described->error_code = error;
	hide_topics(request, described);
}

void handle_describe_transactions(struct request *request, const void *body)
{
	static const struct coordinator_operation describe = {&txns_machine, txns_describe,
							      .parks = false};
	const struct describe_transactions_request *asked = body;
	int32_t count = asked->transactional_id_count;
	struct describe_transactions_response *response =
		request_allocate(request, struct describe_transactions_response, 1);
	struct describe_transactions_response_transaction *results =
		request_allocate(request, struct describe_transactions_response_transaction, count);
	struct describe_transactions_request *copies =
		request_allocate(request, struct describe_transactions_request, count);

	if (!response || !results || !copies) {
		request_out_of_memory(request);
		return;
	}
	*response = (struct describe_transactions_response){.transactions = results,
							    .transaction_count = count};
	request_gather(request, response);
	for (int32_t i = 0; i < count; i++) {
		struct slice id = asked->transactional_ids[i];
		int16_t denial = guard_denial(request, id);

		results[i] = (struct describe_transactions_response_transaction){.id = id};
		copies[i] = (struct describe_transactions_request){&asked->transactional_ids[i], 1};
		if (denial || id.size == 0)
			results[i].error_code = denial ? denial : KAFKA_INVALID_REQUEST;
		else
			coordinator_gather(request, &describe,
					   coordinator_partition(request, &txns_machine, id),
					   &copies[i], merge_description, &results[i]);
	}
	request_part_done(request);
}

static bool extend(struct request *request, struct listing *listing, const void *response)
{
	const struct list_transactions_response *more = response;
	struct list_transactions_response *whole = listing->response;

	whole->transactions = coordinator_grow_list(
		request, whole->transactions, sizeof(*whole->transactions),
		whole->transaction_count, more->transaction_count, &listing->capacity);
	if (!whole->transactions)
		return false;
	for (int32_t i = 0; i < more->transaction_count; i++)
		if (access_allows(request, ACL_DESCRIBE, ACL_TRANSACTIONAL_ID,
				  more->transactions[i].id))
			whole->transactions[whole->transaction_count++] = more->transactions[i];
	return true;
}

static bool pattern_is_valid(struct slice pattern)
{
	int64_t steps = INT32_MAX;
	struct regex regex = {0};

	if (pattern.size > 0)
		regex_open(&regex, pattern, &steps);
	regex_close(&regex);
	return !regex.fault;
}

static void list_all(struct request *request, struct listing *listing,
		     const struct list_transactions_request *asked)
{
	static const struct coordinator_operation list = {&txns_machine, txns_list, .parks = false};
	struct list_transactions_response *response = listing->response;

	for (int32_t i = 0; i < asked->state_count; i++)
		if (!txn_state_name_is_known(asked->states[i]))
			response->unknown_states[response->unknown_state_count++] =
				asked->states[i];
	if (asked->producer_id_count > 0)
		qsort(asked->producer_ids, (size_t)asked->producer_id_count, sizeof(int64_t),
		      txn_compare_producer_ids);
	coordinator_gather_all(request, &list, asked, listing_merge, listing);
}

void handle_list_transactions(struct request *request, const void *body)
{
	const struct list_transactions_request *asked = body;
	struct listing *listing = request_allocate(request, struct listing, 1);
	struct list_transactions_response *response =
		request_allocate(request, struct list_transactions_response, 1);
	struct slice *unknown_states = request_allocate(request, struct slice, asked->state_count);

	if (!listing || !response || !unknown_states) {
		request_out_of_memory(request);
		return;
	}
	*response = (struct list_transactions_response){.unknown_states = unknown_states};
	*listing = (struct listing){response, &response->error_code, &response->transaction_count,
				    0, extend};
	request_gather(request, response);
	if (pattern_is_valid(asked->id_pattern))
		list_all(request, listing, asked);
	else
		response->error_code = KAFKA_INVALID_REGULAR_EXPRESSION;
	request_part_done(request);
}
