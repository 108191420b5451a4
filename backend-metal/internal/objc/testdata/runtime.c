// A runtime of two methods, so that the C compiler decides where structs are passed.

typedef struct { unsigned long width, height, depth; } Size;

static Size kept[2];
static long receiver;

void keep(long self, const char* selector, Size a, Size b) { receiver = self, kept[0] = a, kept[1] = b; }
Size nth(long self, const char* selector) { return self == receiver ? kept[*selector - '0'] : (Size){0}; }

// A selector is its first character's address, and only "keep" has a letter there.
#ifdef __aarch64__
asm(".text; .globl objc_msgSend; objc_msgSend: ldrb w9, [x1]; cmp w9, 'k'; b.ne 1f; b keep; 1: b nth");
#else
asm(".text; .globl objc_msgSend, objc_msgSend_stret; objc_msgSend: jmp keep; objc_msgSend_stret: jmp nth");
#endif

const char* sel_registerName(const char* name) { return *name == '0' ? "0" : *name == '1' ? "1" : "keep"; }
long objc_getClass(void) { return 0; }
void objc_retain(void) {}
void objc_release(void) {}
void objc_autoreleasePoolPush(void) {}
void objc_autoreleasePoolPop(void) {}
