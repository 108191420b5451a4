// The callbacks of an exported DLPack tensor. They cannot be Python functions: a consumer may
// call them on any thread, while an exception is being raised, or after the interpreter has ended.
//
// The few functions of Python's stable ABI that they need come as pointers, so that one library
// serves every version of Python and builds without its headers.

#include <stdint.h>

#include "export.h"

// Mirrored by _PYTHON_FUNCTIONS in _dlpack.py.
static struct python {
	int (*Py_IsInitialized)(void);
	int (*PyGILState_Ensure)(void);
	void (*PyGILState_Release)(int);
	void (*Py_DecRef)(void *);
	int (*PyCapsule_IsValid)(void *, const char *);
	void *(*PyCapsule_GetPointer)(void *, const char *);
} python;

EXPORT void ingot_use_python(const struct python *functions) { python = *functions; }

// DLManagedTensor and DLManagedTensorVersioned, as far as their owner: a Python
// object that holds the struct itself and the tensor's memory.
struct legacy {
	void *data;
	int32_t device[2], rank, dtype;
	int64_t *shape, *strides;
	uint64_t byte_offset;
	void *owner;
};

struct versioned {
	uint32_t major, minor;
	void *owner;
};

static void drop(void *owner) {
	if (!python.Py_IsInitialized()) return;
	int state = python.PyGILState_Ensure();
	python.Py_DecRef(owner);
	python.PyGILState_Release(state);
}

EXPORT void ingot_delete_legacy(struct legacy *tensor) { drop(tensor->owner); }

EXPORT void ingot_delete_versioned(struct versioned *tensor) { drop(tensor->owner); }

// A consumer renames the capsule that it takes, so one with its first name still owns the tensor.
EXPORT void ingot_destroy_capsule(void *capsule) {
	if (python.PyCapsule_IsValid(capsule, "dltensor"))
		ingot_delete_legacy(python.PyCapsule_GetPointer(capsule, "dltensor"));
	else if (python.PyCapsule_IsValid(capsule, "dltensor_versioned"))
		ingot_delete_versioned(python.PyCapsule_GetPointer(capsule, "dltensor_versioned"));
}
