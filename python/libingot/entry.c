// The ways into Go, and the guard that closes them in a forked child. Only the thread that
// called fork exists there, so Go would wait for ever on the others, or on a lock that they held.

#include <stdlib.h>

#include "_cgo_export.h"
#include "export.h"

static int forked;

#ifndef _WIN32
#include <pthread.h>

static void note_fork(void) { forked = 1; }

__attribute__((constructor)) static void watch_forks(void) { pthread_atfork(NULL, NULL, note_fork); }
#endif

// Mirrored by _Reply in _library.py.
struct reply {
	char room[496];
	void *overflow; // The reply, if it is too long for room. Pass it to ingot_free.
	size_t length;
};

// ingot_call returns 0 if the reply is in its room, 1 if it overflowed, and -1 in a forked child.
EXPORT int ingot_call(void *request, size_t size, struct reply *reply) {
	if (forked) return -1;
	reply->overflow = goCall(request, size, reply->room, sizeof reply->room, &reply->length);
	return reply->overflow != NULL;
}

// ingot_release is bridge.Release.
EXPORT int64_t ingot_release(void *handle) { return forked ? 0 : goRelease(handle); }

EXPORT void ingot_free(void *overflow) { free(overflow); }
