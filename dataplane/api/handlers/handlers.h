/* The handlers in the table of served APIs. See request.h for what each must do. */
#pragma once

struct request;

void handle_api_versions(struct request *request, const void *body);
void handle_by_controller(struct request *request, const void *body);
void handle_delete_records(struct request *request, const void *body);
void handle_fetch(struct request *request, const void *body);
void handle_find_coordinator(struct request *request, const void *body);
void handle_greet(struct request *request, const void *body);
void handle_init_producer_id(struct request *request, const void *body);
void handle_list_offsets(struct request *request, const void *body);
void handle_metadata(struct request *request, const void *body);
void handle_offset_for_leader_epoch(struct request *request, const void *body);
void handle_produce(struct request *request, const void *body);
void handle_prove(struct request *request, const void *body);
void handle_replicate(struct request *request, const void *body);
void handle_unknown_api_versions(struct request *request, const void *body);
