/* An intrusive, circular, doubly linked list. A zeroed link is in no list. */
#pragma once

#include "base/common.h"

struct link {
	struct link *next, *previous;
};

struct list {
	struct link head;
};

static inline void list_init(struct list *list)
{
	list->head.next = list->head.previous = &list->head;
}

static inline bool list_empty(const struct list *list)
{
	return list->head.next == &list->head;
}

static inline bool link_listed(const struct link *link)
{
	return link->next != NULL;
}

static inline void link_insert_after(struct link *before, struct link *link)
{
	link->previous = before;
	link->next = before->next;
	before->next->previous = link;
	before->next = link;
}

/* Does nothing to a link that is in no list. */
static inline void link_remove(struct link *link)
{
	if (!link_listed(link))
		return;
	link->previous->next = link->next;
	link->next->previous = link->previous;
	link->next = link->previous = NULL;
}

static inline void list_append(struct list *list, struct link *link)
{
	link_insert_after(list->head.previous, link);
}

static inline void list_prepend(struct list *list, struct link *link)
{
	link_insert_after(&list->head, link);
}

static inline struct link *list_first(const struct list *list)
{
	return list_empty(list) ? NULL : list->head.next;
}

static inline struct link *list_last(const struct list *list)
{
	return list_empty(list) ? NULL : list->head.previous;
}

static inline struct link *list_pop(struct list *list)
{
	struct link *link = list_first(list);

	if (link) {
		list->head.next = link->next;
		link->next->previous = &list->head;
		link->next = link->previous = NULL;
	}
	return link;
}

/* Moves every link of `from` to the end of `to`. */
static inline void list_move_all(struct list *to, struct list *from)
{
	if (list_empty(from))
		return;
	from->head.next->previous = to->head.previous;
	to->head.previous->next = from->head.next;
	from->head.previous->next = &to->head;
	to->head.previous = from->head.previous;
	list_init(from);
}

/* Declares `at`. The body may remove that link, and no other. */
#define list_for_each(at, list)                                                               \
	for (struct link *at = (list)->head.next, *at##_next = at->next; at != &(list)->head; \
	     at = at##_next, at##_next = at->next)
