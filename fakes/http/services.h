/* The downstream HTTP services that a worker calls. */
#pragma once

#include "fakes/core/world.h"

/* A service's name and normal reply. */
struct service_spec {
    char *name;
    unsigned status;
    char *body;     /* NULL for "{}". */
    char **headers; /* Names and values in turn up to a NULL; or NULL. */
};

struct services;

struct services *services_new(struct world *world);
void services_free(struct services *services);

/*
 * Starts a service on a port of its own, so that a client may join any path to its URL. Returns
 * the port, or 0. The spec must outlive the services.
 */
uint16_t services_add(struct services *services, const struct service_spec *spec, GError **error);
