/* Every message, at every version, with random contents. */
#include "tests/unit/protocol/shape.h"
#include "tests/unit/protocol/support.h"

struct trial {
	uint64_t seed;
	const struct message_type *type;
	const struct shape *shape;
	int16_t version;
	struct heap heap;
	struct arena arena;
	void *original;
	void *decoded;
	struct slice encoded;
};

static void require(const struct trial *trial, bool condition, const char *what)
{
	if (!condition)
		fail_msg("MILLRACE_SEED=%" PRIu64 ": %s version %d: %s", trial->seed,
			 trial->type->name, trial->version, what);
}

static void prepare(struct trial *trial)
{
	struct sampler sampler = {{trial->seed}, &trial->arena, trial->version};

	heap_init(&trial->heap, 64 * MIB);
	arena_init(&trial->arena, &trial->heap, 64 * MIB, NULL, 0);
	trial->original = arena_allocate(&trial->arena, 1, trial->type->struct_size);
	trial->decoded = arena_allocate(&trial->arena, 1, trial->type->struct_size);
	shape_fill(trial->shape, trial->original, &sampler);

	size_t size = trial->type->size(trial->original, trial->version);
	struct writer writer = writer_of(arena_allocate(&trial->arena, 1, size), size);
	trial->type->encode(trial->original, &writer, trial->version);
	trial->encoded = writer_bytes(&writer);
	require(trial, trial->encoded.size == size, "its size is wrong");
}

static void for_each_message(uint64_t seed, void (*check)(struct trial *trial))
{
	for (const struct message_shape *entry = message_shapes; entry->type; entry++) {
		for (int16_t v = entry->type->min_version; v <= entry->type->max_version; v++) {
			struct trial trial = {.seed = seed,
					      .type = entry->type,
					      .shape = entry->shape,
					      .version = v};

			prepare(&trial);
			check(&trial);
			arena_release(&trial.arena);
			heap_trim(&trial.heap);
		}
	}
}

static void check_round_trip(struct trial *trial)
{
	struct reader reader = reader_of(trial->encoded, &trial->arena);

	memset(trial->decoded, 0xa5, trial->type->struct_size);
	require(trial, trial->type->decode(trial->decoded, &reader, trial->version), "not decoded");
	require(trial, reader_left(&reader) == 0, "bytes are left over");

	const char *field =
		shape_difference(trial->shape, trial->original, trial->decoded, trial->version);
	require(trial, !field, field);
}

static void check_truncations(struct trial *trial)
{
	for (size_t size = 0; size < trial->encoded.size; size++) {
		uint8_t *cut = exact_copy((struct slice){trial->encoded.data, size});
		struct reader reader = reader_of((struct slice){cut, size}, &trial->arena);
		bool decoded = trial->type->decode(trial->decoded, &reader, trial->version);

		free(cut);
		require(trial, !decoded && reader.status == READER_MALFORMED,
			"a prefix was accepted");
	}
}

/* With too small an arena a message is whole or is refused for memory, never called malformed. */
static void check_small_arenas(struct trial *trial)
{
	enum reader_status status = READER_NO_MEMORY;

	for (size_t limit = 0; status == READER_NO_MEMORY; limit += 16) {
		struct arena arena;
		struct reader reader = reader_of(trial->encoded, &arena);

		arena_init(&arena, &trial->heap, limit, NULL, 0);
		if (trial->type->decode(trial->decoded, &reader, trial->version))
			require(trial,
				!shape_difference(trial->shape, trial->original, trial->decoded,
						  trial->version),
				"part is missing");
		status = reader.status;
		arena_release(&arena);
	}
	require(trial, status == READER_OK, "called malformed");
}

static void round_trips(uint64_t seed)
{
	for_each_message(seed, check_round_trip);
}

static void truncations(uint64_t seed)
{
	for_each_message(seed, check_truncations);
}

static void small_arenas(uint64_t seed)
{
	for_each_message(seed, check_small_arenas);
}

static void test_what_is_encoded_decodes_the_same(void **state UNUSED)
{
	run_seeds(round_trips, 100);
}

static void test_a_message_cut_at_any_byte_is_malformed(void **state UNUSED)
{
	run_seeds(truncations, 8);
}

static void test_a_full_arena_is_told_from_bad_input(void **state UNUSED)
{
	run_seeds(small_arenas, 8);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_what_is_encoded_decodes_the_same),
		cmocka_unit_test(test_a_message_cut_at_any_byte_is_malformed),
		cmocka_unit_test(test_a_full_arena_is_told_from_bad_input),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
