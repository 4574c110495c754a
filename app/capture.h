/* The broker's side of `millrace capture`: three commands on the admin socket. */
#pragma once

struct admin;
struct ports;

/* `ports` is NULL for a broker that has none, which then says so. */
void capture_add_commands(struct admin *admin, struct ports *ports);
