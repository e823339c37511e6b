/* valfw.h: makes a program a runner of kernels for valfw.RemoteBackend. MIT licence.
 *
 * It is C99 and C++11, and needs only the C library of a little-endian POSIX system. Include it
 * before any other header. docs/remote.md has the interface and the protocol.
 *
 * The runner is two processes. The supervisor speaks the protocol on standard input and output.
 * It passes each request to a worker, which calls the kernel, and so may crash or hang.
 * Names that end in an underscore are private.
 */
#ifndef VALFW_H
#define VALFW_H

#if !defined(_DEFAULT_SOURCE)
#define _DEFAULT_SOURCE 1 /* -std=c99 would hide POSIX */
#endif

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/prctl.h>
#endif
#if defined(__cplusplus) && defined(__cpp_exceptions)
#include <stdexcept>
#define VALFW_EXCEPTIONS_
#endif

#ifndef MAP_ANON
#error "include valfw.h before any other header, or compile with -D_DEFAULT_SOURCE"
#endif
#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "valfw.h needs a little-endian target"
#endif

#define VALFW_PROTOCOL 2

/* ---- What a kernel sees ---------------------------------------------------------------------- */

typedef struct valfw_tensor {
    const char *name;
    const char *dtype;      /* "f32", "qu8", ... */
    void *data;             /* the element whose indices are all 0; NULL in a validator */
    int64_t itemsize;       /* in bytes */
    int64_t ndim;
    int64_t size;           /* the product of the shape */
    const int64_t *shape;
    const int64_t *strides; /* in elements; they may be 0 or negative */
    /* A 4-bit tensor is described as bytes, and this is the true length of its last axis. */
    int64_t unpacked_length;
    /* A quantised tensor has one scale and one zero point, or else one for each channel. */
    double scale;
    int64_t zero_point;
    int64_t channel_axis;   /* -1 unless it is quantised by channel */
    const double *scales;   /* NULL unless it is quantised */
    const int64_t *zero_points;
} valfw_tensor;

typedef struct valfw_call valfw_call;
typedef void (*valfw_function)(valfw_call *call);

/* `options` are those of Backend.kernel, in YAML: "dtypes: [f32], inplace: true". */
static inline void valfw_kernel(const char *op, valfw_function kernel, const char *options);
/* It gets descriptions without memory, and calls valfw_refuse on those that are invalid. */
static inline void valfw_validator(const char *op, valfw_function validator);
/* Answers requests until standard input ends. Returns the status for main. */
static inline int valfw_serve(void);

/* NULL for an optional input that is absent. */
static inline const valfw_tensor *valfw_get(valfw_call *call, const char *name);
/* The element at a row-major position, whatever the strides. */
static inline void *valfw_at(const valfw_tensor *tensor, int64_t position);

/* Attributes. Booleans are integers; dtypes and `layout` are text; nested lists are flattened. */
static inline int64_t valfw_int(valfw_call *call, const char *name);
static inline double valfw_real(valfw_call *call, const char *name);
static inline const char *valfw_text(valfw_call *call, const char *name);
static inline const int64_t *valfw_ints(valfw_call *call, const char *name);
static inline const double *valfw_reals(valfw_call *call, const char *name);
static inline int64_t valfw_count(valfw_call *call, const char *name);
static inline int valfw_is_null(valfw_call *call, const char *name);

/* Verdicts. Each takes printf's arguments, and returns: the kernel should then return too. */
#define VALFW_PRINTF_ __attribute__((format(printf, 2, 3)))
VALFW_PRINTF_ static inline void valfw_refuse(valfw_call *call, const char *why, ...);
VALFW_PRINTF_ static inline void valfw_skip(valfw_call *call, const char *why, ...);
VALFW_PRINTF_ static inline void valfw_fail(valfw_call *call, const char *why, ...);

/* ---- State ----------------------------------------------------------------------------------- */

enum { VALFW_HELLO_ = 1, VALFW_RUN_, VALFW_VALIDATE_, VALFW_REPLY_, VALFW_TIME_ };
enum {
    VALFW_DONE_, VALFW_REFUSED_, VALFW_SKIPPED_, VALFW_FAILED_,
    VALFW_KILLED_, VALFW_EXITED_, VALFW_TIMED_OUT_, VALFW_BROKEN_
};
enum { VALFW_NULL_, VALFW_INTEGERS_, VALFW_REALS_, VALFW_TEXT_ };
enum { VALFW_BEFORE_ANY_CALL_, VALFW_IN_KERNEL_, VALFW_BETWEEN_CALLS_ };
enum {
    VALFW_MOST_ = 64, /* tensors, or attributes, of one call */
    VALFW_MOST_KERNELS_ = 1024,
    VALFW_HEADER_BYTES_ = 32,
    VALFW_PRINTED_KEPT_ = 32 << 10, /* from each end of what one call prints */
    VALFW_POLL_MILLISECONDS_ = 50
};

typedef struct {
    const char *op, *options;
    valfw_function kernel, validator;
} valfw_entry_;

/* Weak, so that all the files of a program register in one table. */
extern valfw_entry_ valfw_entries_[VALFW_MOST_KERNELS_];
__attribute__((weak)) valfw_entry_ valfw_entries_[VALFW_MOST_KERNELS_];

/* In memory that both processes see, so that it outlives the worker. */
typedef struct {
    volatile int stage;
    int status;
    char message[1024];
    int64_t regions, addresses[VALFW_MOST_];
} valfw_shared_;

typedef struct {
    const char *name, *text;
    int64_t kind, count;
    const int64_t *integers;
    const double *reals;
} valfw_attribute_;

/* One tensor's allocation: guard bytes, `length` bytes from `start`, and guard bytes again. */
typedef struct {
    size_t size, start, length, edge;
    int fenced, pattern;
    const unsigned char *data; /* NULL for an output */
    unsigned char *bytes;
    /* Its pages lie between two walls that always fault. They are kept from call to call. */
    unsigned char *pages;
    size_t page_bytes;
} valfw_region_;

struct valfw_call {
    valfw_shared_ *shared;
    int64_t tensor_count, attribute_count, region_count;
    valfw_tensor tensors[VALFW_MOST_];
    valfw_attribute_ attributes[VALFW_MOST_];
    valfw_region_ regions[VALFW_MOST_];
};

/* ---- Sanitizers ------------------------------------------------------------------------------ */

#ifdef __cplusplus
extern "C" {
#endif

#if defined(__has_feature)
#if __has_feature(address_sanitizer)
#define VALFW_ASAN_
#endif
#endif
#if defined(__SANITIZE_ADDRESS__) || defined(VALFW_ASAN_) || defined(__ELF__)
/* Weak, so that it is enough to build the kernel's own file with ASan. */
__attribute__((weak)) void __asan_poison_memory_region(void const volatile *, size_t);
__attribute__((weak)) void __asan_unpoison_memory_region(void const volatile *, size_t);
#define VALFW_POISON_ __asan_poison_memory_region
#define VALFW_UNPOISON_ __asan_unpoison_memory_region
#else
#define VALFW_POISON_ NULL
#define VALFW_UNPOISON_ NULL
#endif

/* Nothing depends on these: Clang's static runtime has weak ones of its own, which win. */
#ifndef VALFW_NO_SANITIZER_DEFAULTS
const char *__asan_default_options(void);
const char *__ubsan_default_options(void);
/* The leak checker cannot run under an emulator or a debugger, and knows of no single case. */
__attribute__((weak, used, visibility("default"))) const char *__asan_default_options(void) {
    return "detect_leaks=0:handle_abort=1:handle_sigill=1:allocator_may_return_null=1:"
           "print_legend=0:color=never";
}
__attribute__((weak, used, visibility("default"))) const char *__ubsan_default_options(void) {
    return "halt_on_error=1:print_stacktrace=1:print_summary=1:report_error_type=1:color=never";
}
#endif

#ifdef __cplusplus
}
#endif

typedef void (*valfw_marker_)(void const volatile *, size_t);

/* ---- Messages: 8-byte words, and strings of bytes that are padded to whole words ------------- */

typedef struct {
    unsigned char *bytes;
    size_t size, capacity, position;
    int bad; /* it ran out of memory, or was read past its end */
} valfw_buffer_;

static inline void valfw_clear_(valfw_buffer_ *buffer) {
    buffer->size = buffer->position = 0;
    buffer->bad = 0;
}

/* Room for `count` more bytes, or NULL. */
static inline unsigned char *valfw_reserve_(valfw_buffer_ *buffer, uint64_t count) {
    if (count > SIZE_MAX / 4 - buffer->size) buffer->bad = 1;
    if (!buffer->bad && buffer->size + count >= buffer->capacity) {
        size_t capacity = buffer->size + buffer->size / 2 + (size_t)count + 4096;
        void *bytes = realloc(buffer->bytes, capacity);
        buffer->bad = !bytes;
        if (bytes) {
            buffer->bytes = (unsigned char *)bytes;
            buffer->capacity = capacity;
        }
    }
    return buffer->bad ? NULL : buffer->bytes + buffer->size;
}

static inline void valfw_append_(valfw_buffer_ *buffer, const void *data, size_t count) {
    unsigned char *room = valfw_reserve_(buffer, count);
    if (!room || !count) return;
    memcpy(room, data, count);
    buffer->size += count;
}

static inline void valfw_put_int_(valfw_buffer_ *buffer, int64_t value) {
    valfw_append_(buffer, &value, 8);
}

static inline void valfw_put_bytes_(valfw_buffer_ *buffer, const void *data, size_t count) {
    const int64_t zeros = 0;
    valfw_put_int_(buffer, (int64_t)count);
    valfw_append_(buffer, data, count);
    valfw_append_(buffer, &zeros, 8 - count % 8);
}

static inline void valfw_put_text_(valfw_buffer_ *buffer, const char *text) {
    valfw_put_bytes_(buffer, text, strlen(text));
}

/* The next `count` words, where they lie. */
static inline const void *valfw_take_words_(valfw_buffer_ *buffer, int64_t count) {
    static const int64_t none = 0;
    if (count < 0 || (uint64_t)count > (buffer->size - buffer->position) / 8) buffer->bad = 1;
    if (buffer->bad) return &none;
    buffer->position += (size_t)count * 8;
    return buffer->bytes + buffer->position - (size_t)count * 8;
}

static inline int64_t valfw_take_int_(valfw_buffer_ *buffer) {
    return *(const int64_t *)valfw_take_words_(buffer, 1);
}

/* A number from 0 to `most`. */
static inline size_t valfw_take_size_(valfw_buffer_ *buffer, size_t most) {
    int64_t value = valfw_take_int_(buffer);
    if (value < 0 || (uint64_t)value > most) buffer->bad = 1;
    return buffer->bad ? 0 : (size_t)value;
}

static inline const char *valfw_take_bytes_(valfw_buffer_ *buffer, size_t *count) {
    const char *bytes;
    *count = valfw_take_size_(buffer, buffer->size);
    bytes = (const char *)valfw_take_words_(buffer, (int64_t)(*count / 8 + 1));
    if (!buffer->bad && bytes[*count]) buffer->bad = 1;
    return buffer->bad ? "" : bytes;
}

static inline const char *valfw_take_text_(valfw_buffer_ *buffer) {
    size_t count;
    return valfw_take_bytes_(buffer, &count);
}

static inline uint32_t valfw_adler32_(const unsigned char *bytes, size_t count) {
    uint32_t low = 1, high = 0;
    while (count) {
        size_t run = count < 5552 ? count : 5552; /* the longest whose sums fit 32 bits */
        for (count -= run; run; run--) {
            low += *bytes++;
            high += low;
        }
        low %= 65521;
        high %= 65521;
    }
    return high << 16 | low;
}

/* Both return whether all the bytes were moved. */
static inline int valfw_read_(int file, void *into, size_t count) {
    size_t done = 0;
    while (done < count) {
        ssize_t got = read(file, (char *)into + done, count - done);
        if (got == 0 || (got < 0 && errno != EINTR)) return 0;
        if (got > 0) done += (size_t)got;
    }
    return 1;
}

static inline int valfw_write_(int file, const void *from, size_t count) {
    size_t done = 0;
    while (done < count) {
        ssize_t put = write(file, (const char *)from + done, count - done);
        if (put < 0 && errno != EINTR) return 0;
        if (put > 0) done += (size_t)put;
    }
    return 1;
}

typedef struct {
    char magic[8];
    uint16_t version, kind;
    uint32_t serial;
    uint64_t length;
    uint32_t body_sum, header_sum;
} valfw_header_;

static const char valfw_magic_[9] = "\001valfw\r\n";

/* A frame is a header and a body in one buffer. This leaves room for the header. */
static inline void valfw_begin_frame_(valfw_buffer_ *frame) {
    const unsigned char blank[VALFW_HEADER_BYTES_] = {0};
    valfw_clear_(frame);
    valfw_append_(frame, blank, sizeof blank);
}

static inline valfw_header_ *valfw_header_of_(const valfw_buffer_ *frame) {
    return (valfw_header_ *)(void *)frame->bytes;
}

static inline uint32_t valfw_body_sum_(const valfw_buffer_ *frame) {
    return valfw_adler32_(frame->bytes + VALFW_HEADER_BYTES_, frame->size - VALFW_HEADER_BYTES_);
}

static inline int valfw_send_frame_(int file, valfw_buffer_ *frame, int kind, uint32_t serial) {
    valfw_header_ *header = valfw_header_of_(frame);
    if (frame->bad) return 0;
    memcpy(header->magic, valfw_magic_, 8);
    header->version = VALFW_PROTOCOL;
    header->kind = (uint16_t)kind;
    header->serial = serial;
    header->length = frame->size - VALFW_HEADER_BYTES_;
    header->body_sum = valfw_body_sum_(frame);
    header->header_sum = valfw_adler32_(frame->bytes, VALFW_HEADER_BYTES_ - 4);
    return valfw_write_(file, frame->bytes, frame->size);
}

enum { VALFW_RECEIVED_, VALFW_ENDED_, VALFW_GARBLED_, VALFW_TOO_LARGE_ };

static inline int valfw_receive_frame_(int file, valfw_buffer_ *frame) {
    valfw_header_ header;
    unsigned char *body, discarded[4096];
    valfw_begin_frame_(frame);
    if (frame->bad || !valfw_read_(file, frame->bytes, sizeof header)) return VALFW_ENDED_;
    header = *valfw_header_of_(frame);
    if (memcmp(header.magic, valfw_magic_, 8) || header.version != VALFW_PROTOCOL ||
        header.header_sum != valfw_adler32_(frame->bytes, VALFW_HEADER_BYTES_ - 4))
        return VALFW_GARBLED_;
    frame->position = VALFW_HEADER_BYTES_;
    body = valfw_reserve_(frame, header.length);
    if (body) {
        frame->size += (size_t)header.length;
        return valfw_read_(file, body, (size_t)header.length) ? VALFW_RECEIVED_ : VALFW_ENDED_;
    }
    while (header.length) {
        size_t count = header.length < sizeof discarded ? (size_t)header.length : sizeof discarded;
        if (!valfw_read_(file, discarded, count)) return VALFW_ENDED_;
        header.length -= count;
    }
    return VALFW_TOO_LARGE_;
}

/* The start of a reply. Its patches, and then what was printed, are still to come. */
static inline void valfw_begin_reply_(valfw_buffer_ *reply, const valfw_shared_ *shared, int code,
                                      int64_t nanoseconds) {
    valfw_begin_frame_(reply);
    valfw_put_int_(reply, shared->status);
    valfw_put_int_(reply, code);
    valfw_put_int_(reply, shared->stage);
    valfw_put_int_(reply, nanoseconds);
    valfw_put_text_(reply, shared->message);
    valfw_put_int_(reply, shared->regions);
    valfw_append_(reply, shared->addresses, (size_t)shared->regions * 8);
}

static inline int64_t valfw_nanoseconds_(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

/* ---- The interface --------------------------------------------------------------------------- */

/* The entry of an operator, or else the first free one. */
static inline valfw_entry_ *valfw_entry_for_(const char *op) {
    valfw_entry_ *entry = valfw_entries_;
    while (entry->op && strcmp(entry->op, op)) entry++;
    return entry;
}

static inline valfw_entry_ *valfw_register_(const char *op) {
    valfw_entry_ *entry = valfw_entry_for_(op);
    if (entry == valfw_entries_ + VALFW_MOST_KERNELS_ - 1) {
        fprintf(stderr, "valfw.h: a runner takes %d kernels at most\n", VALFW_MOST_KERNELS_ - 1);
        exit(2);
    }
    entry->op = op;
    return entry;
}

static inline void valfw_kernel(const char *op, valfw_function kernel, const char *options) {
    valfw_entry_ *entry = valfw_register_(op);
    if (entry->kernel) {
        fprintf(stderr, "valfw.h: two kernels are registered for %s\n", op);
        exit(2);
    }
    entry->kernel = kernel;
    entry->options = options ? options : "";
}

static inline void valfw_validator(const char *op, valfw_function validator) {
    valfw_register_(op)->validator = validator;
}

#define VALFW_VERDICT_(name, verdict)                                                   \
    static inline void name(valfw_call *call, const char *why, ...) {                   \
        va_list arguments;                                                              \
        if (call->shared->status != VALFW_DONE_) return; /* the first one stands */     \
        call->shared->status = verdict;                                                 \
        va_start(arguments, why);                                                       \
        vsnprintf(call->shared->message, sizeof call->shared->message, why, arguments); \
        va_end(arguments);                                                              \
    }
VALFW_VERDICT_(valfw_refuse, VALFW_REFUSED_)
VALFW_VERDICT_(valfw_skip, VALFW_SKIPPED_)
VALFW_VERDICT_(valfw_fail, VALFW_FAILED_)

enum { VALFW_ABANDONED_ = 113 }; /* the exit status of a worker that has left its own verdict */

/* Ends the worker, where there is no value to go on with. */
__attribute__((noreturn)) static inline void valfw_abandon_(valfw_call *call, int status,
                                                            const char *why, const char *name) {
    call->shared->status = status;
    snprintf(call->shared->message, sizeof call->shared->message, "%s%s", why, name);
    _exit(VALFW_ABANDONED_);
}

static inline const valfw_tensor *valfw_get(valfw_call *call, const char *name) {
    int64_t i;
    for (i = 0; i < call->tensor_count; i++)
        if (!strcmp(call->tensors[i].name, name))
            return *call->tensors[i].dtype ? &call->tensors[i] : NULL;
    valfw_abandon_(call, VALFW_FAILED_, "the operator has no tensor named ", name);
}

static inline void *valfw_at(const valfw_tensor *tensor, int64_t position) {
    int64_t axis, offset = 0;
    for (axis = tensor->ndim - 1; axis > 0; axis--) {
        offset += position % tensor->shape[axis] * tensor->strides[axis];
        position /= tensor->shape[axis];
    }
    offset += tensor->ndim ? position * tensor->strides[0] : position;
    return (char *)tensor->data + offset * tensor->itemsize;
}

static inline const valfw_attribute_ *valfw_find_(valfw_call *call, const char *name) {
    int64_t i;
    for (i = 0; i < call->attribute_count; i++)
        if (!strcmp(call->attributes[i].name, name)) return &call->attributes[i];
    valfw_abandon_(call, VALFW_FAILED_, "the kernel gets no attribute named ", name);
}

static inline int valfw_is_null(valfw_call *call, const char *name) {
    return valfw_find_(call, name)->kind == VALFW_NULL_;
}

static inline int64_t valfw_count(valfw_call *call, const char *name) {
    return valfw_find_(call, name)->count;
}

static inline const int64_t *valfw_ints(valfw_call *call, const char *name) {
    const valfw_attribute_ *attribute = valfw_find_(call, name);
    if (attribute->kind != VALFW_INTEGERS_)
        valfw_abandon_(call, VALFW_FAILED_, "there are no integers in the attribute ", name);
    return attribute->integers;
}

static inline const double *valfw_reals(valfw_call *call, const char *name) {
    const valfw_attribute_ *attribute = valfw_find_(call, name);
    if (attribute->kind != VALFW_INTEGERS_ && attribute->kind != VALFW_REALS_)
        valfw_abandon_(call, VALFW_FAILED_, "there are no numbers in the attribute ", name);
    return attribute->reals;
}

static inline void valfw_require_one_(valfw_call *call, const char *name) {
    if (valfw_count(call, name) != 1)
        valfw_abandon_(call, VALFW_FAILED_, "there is no single number in the attribute ", name);
}

static inline int64_t valfw_int(valfw_call *call, const char *name) {
    valfw_require_one_(call, name);
    return *valfw_ints(call, name);
}

static inline double valfw_real(valfw_call *call, const char *name) {
    valfw_require_one_(call, name);
    return *valfw_reals(call, name);
}

static inline const char *valfw_text(valfw_call *call, const char *name) {
    const valfw_attribute_ *attribute = valfw_find_(call, name);
    if (attribute->kind != VALFW_TEXT_)
        valfw_abandon_(call, VALFW_FAILED_, "there is no text in the attribute ", name);
    return attribute->text;
}

/* ---- The worker ------------------------------------------------------------------------------ */

static inline size_t valfw_whole_pages_(size_t bytes) {
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    return (bytes + page - 1) / page * page;
}

static inline void valfw_protect_(valfw_call *call, void *pages, size_t bytes, int on) {
    if (mprotect(pages, bytes, on ? PROT_NONE : PROT_READ | PROT_WRITE))
        valfw_abandon_(call, errno == ENOMEM ? VALFW_SKIPPED_ : VALFW_BROKEN_,
                       "the target cannot map a tensor: ", strerror(errno));
}

/* Gives a region its pages, with a page boundary at its edge, and fills it. */
static inline void valfw_place_(valfw_call *call, valfw_region_ *region) {
    size_t wall = valfw_whole_pages_(16 << 10), front = valfw_whole_pages_(region->edge);
    size_t needed = front + valfw_whole_pages_(region->size - region->edge);
    if (needed != region->page_bytes) {
        void *map;
        if (region->pages) munmap(region->pages - wall, region->page_bytes + 2 * wall);
        map = mmap(NULL, needed + 2 * wall, PROT_NONE, MAP_PRIVATE | MAP_ANON, -1, 0);
        if (map == MAP_FAILED)
            valfw_abandon_(call, VALFW_SKIPPED_, "the target has too little memory", "");
        region->pages = (unsigned char *)map + wall;
        region->page_bytes = needed;
        valfw_protect_(call, region->pages, needed, 0);
    }
    region->bytes = region->pages + front - region->edge;
    memset(region->bytes, region->pattern, region->size);
    if (region->data) memcpy(region->bytes + region->start, region->data, region->length);
}

static inline void valfw_take_regions_(valfw_call *call, valfw_buffer_ *request) {
    int64_t i;
    call->region_count = (int64_t)valfw_take_size_(request, VALFW_MOST_);
    for (i = 0; i < call->region_count && !request->bad; i++) {
        valfw_region_ *region = &call->regions[i];
        int64_t size = valfw_take_int_(request);
        size_t given;
        if ((uint64_t)size > SIZE_MAX / 2)
            valfw_abandon_(call, VALFW_SKIPPED_, "the target cannot address a tensor", "");
        region->size = (size_t)size;
        region->start = valfw_take_size_(request, region->size);
        region->length = valfw_take_size_(request, region->size - region->start);
        region->edge = valfw_take_size_(request, region->size);
        region->fenced = (int)valfw_take_size_(request, 1);
        region->pattern = (int)valfw_take_size_(request, 255);
        region->data = (const unsigned char *)valfw_take_bytes_(request, &given);
        if (!given) region->data = NULL;
        if (given && given != region->length) request->bad = 1;
        if (request->bad) return;
        valfw_place_(call, region);
        call->shared->addresses[i] = (int64_t)(uintptr_t)(region->bytes + region->start);
        call->shared->regions = i + 1;
    }
}

static inline void valfw_take_tensor_(valfw_call *call, valfw_buffer_ *request, valfw_tensor *t) {
    int64_t region, offset, axis, channels;
    t->name = valfw_take_text_(request);
    t->dtype = valfw_take_text_(request);
    region = valfw_take_int_(request);
    offset = valfw_take_int_(request);
    t->itemsize = valfw_take_int_(request);
    t->unpacked_length = valfw_take_int_(request);
    t->ndim = valfw_take_int_(request);
    t->shape = (const int64_t *)valfw_take_words_(request, t->ndim);
    t->strides = (const int64_t *)valfw_take_words_(request, t->ndim);
    t->channel_axis = valfw_take_int_(request);
    channels = valfw_take_int_(request);
    t->scales = (const double *)valfw_take_words_(request, channels);
    t->zero_points = (const int64_t *)valfw_take_words_(request, channels);
    if (region >= call->region_count) request->bad = 1;
    if (request->bad) return;
    t->data = NULL;
    if (region >= 0) t->data = call->regions[region].bytes + call->regions[region].start + offset;
    t->size = 1;
    /* Unsigned, since a validator may be asked about a shape that is too large to count. */
    for (axis = 0; axis < t->ndim; axis++)
        t->size = (int64_t)((uint64_t)t->size * (uint64_t)t->shape[axis]);
    t->scale = channels ? t->scales[0] : 1;
    t->zero_point = channels ? t->zero_points[0] : 0;
    if (!channels) {
        t->scales = NULL;
        t->zero_points = NULL;
    }
}

static inline void valfw_take_attribute_(valfw_buffer_ *request, valfw_attribute_ *attribute) {
    attribute->name = valfw_take_text_(request);
    attribute->text = valfw_take_text_(request);
    attribute->kind = valfw_take_int_(request);
    attribute->count = valfw_take_int_(request);
    attribute->integers = (const int64_t *)valfw_take_words_(request, attribute->count);
    attribute->reals = (const double *)valfw_take_words_(request, attribute->count);
}

/* Marks the elements from `axis` inwards, and none of the gaps between them. */
static inline void valfw_mark_(const valfw_tensor *t, int64_t axis, char *at, valfw_marker_ mark) {
    int64_t i;
    if (axis == t->ndim) {
        mark(at, (size_t)t->itemsize);
    } else if (axis == t->ndim - 1 && t->strides[axis] == 1) {
        mark(at, (size_t)(t->shape[axis] * t->itemsize));
    } else {
        for (i = 0; i < (t->strides[axis] ? t->shape[axis] : 1); i++)
            valfw_mark_(t, axis + 1, at + i * t->strides[axis] * t->itemsize, mark);
    }
}

/* Protects the pages that the request asks for and, under ASan, every byte that is no element. */
static inline void valfw_guard_(valfw_call *call, int on) {
    valfw_marker_ poison = VALFW_POISON_, unpoison = VALFW_UNPOISON_;
    int64_t i;
    for (i = 0; i < call->region_count; i++) {
        valfw_region_ *region = &call->regions[i];
        size_t back = valfw_whole_pages_(region->size - region->edge);
        if (region->fenced) valfw_protect_(call, region->bytes + region->edge, back, on);
        if (poison && unpoison) (on ? poison : unpoison)(region->pages, region->page_bytes);
    }
    for (i = 0; i < call->tensor_count; i++) {
        const valfw_tensor *tensor = &call->tensors[i];
        if (on && unpoison && tensor->data && tensor->size)
            valfw_mark_(tensor, 0, (char *)tensor->data, unpoison);
    }
}

/* Sends back the part of a region from `from` to `to`, unless it still holds `data`, or the
 * pattern where that is NULL. Returns whether it did. */
static inline int valfw_put_patch_(valfw_buffer_ *reply, const valfw_call *call, int64_t index,
                                   size_t from, size_t to, const unsigned char *data) {
    const unsigned char *bytes = call->regions[index].bytes + from;
    if (from == to) return 0;
    if (data && !memcmp(bytes, data, to - from)) return 0;
    if (!data && *bytes == call->regions[index].pattern && !memcmp(bytes, bytes + 1, to - from - 1))
        return 0;
    valfw_put_int_(reply, index);
    valfw_put_int_(reply, (int64_t)from);
    valfw_put_bytes_(reply, bytes, to - from);
    return 1;
}

static inline void valfw_put_patches_(valfw_buffer_ *reply, const valfw_call *call) {
    size_t count_at = reply->size;
    int64_t i, count = 0;
    valfw_put_int_(reply, 0);
    for (i = 0; i < call->region_count; i++) {
        const valfw_region_ *region = &call->regions[i];
        size_t end = region->start + region->length;
        count += valfw_put_patch_(reply, call, i, 0, region->start, NULL);
        count += valfw_put_patch_(reply, call, i, region->start, end, region->data);
        count += valfw_put_patch_(reply, call, i, end, region->size, NULL);
    }
    if (!reply->bad) memcpy(reply->bytes + count_at, &count, 8);
}

/* Returns how many nanoseconds `count` calls of the function took. */
static inline int64_t valfw_invoke_(valfw_call *call, valfw_function function, int64_t count) {
    pid_t self = getpid();
    int64_t start, nanoseconds;
    valfw_guard_(call, 1);
    call->shared->stage = VALFW_IN_KERNEL_;
    start = valfw_nanoseconds_();
#ifdef VALFW_EXCEPTIONS_
    try {
        while (count--) function(call);
    } catch (const std::invalid_argument &error) {
        valfw_refuse(call, "%s", error.what());
    } catch (const std::exception &error) {
        valfw_fail(call, "it threw an exception: %s", error.what());
    } catch (...) {
        valfw_fail(call, "it threw an exception");
    }
#else
    while (count--) function(call);
#endif
    nanoseconds = valfw_nanoseconds_() - start;
    if (getpid() != self) _exit(0); /* a fork of the kernel's, which must not answer too */
    fflush(stdout);
    call->shared->stage = VALFW_BETWEEN_CALLS_;
    valfw_guard_(call, 0);
    return nanoseconds;
}

/* Reads so many bytes of other memory, which pushes the tensors out of the caches. */
static inline void valfw_sweep_(valfw_call *call, size_t bytes) {
    static volatile unsigned char *ballast;
    static size_t size;
    size_t i;
    if (bytes > size) {
        void *map = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
        if (map == MAP_FAILED)
            valfw_abandon_(call, VALFW_SKIPPED_, "the target has too little memory", "");
        ballast = (unsigned char *)memset(map, 1, bytes); /* untouched pages would all be one */
        size = bytes;
    }
    for (i = 0; i < bytes; i += 32) (void)ballast[i];
}

/* One call to warm up, and then `count` calls, whose nanoseconds it returns. Before the last,
 * the outputs are spoilt, and inputs that the kernel changes are put back. */
static inline int64_t valfw_time_(valfw_call *call, valfw_function kernel, int64_t count,
                                  size_t swept) {
    int64_t i, nanoseconds = 0;
    valfw_invoke_(call, kernel, 1);
    if (count > 1) nanoseconds = valfw_invoke_(call, kernel, count - 1);
    for (i = 0; i < call->region_count; i++) {
        const valfw_region_ *region = &call->regions[i];
        unsigned char *bytes = region->bytes + region->start;
        if (!region->data)
            memset(bytes, region->pattern, region->length);
        else if (memcmp(bytes, region->data, region->length))
            memcpy(bytes, region->data, region->length);
    }
    valfw_sweep_(call, swept);
    return nanoseconds + valfw_invoke_(call, kernel, 1);
}

static inline void valfw_answer_(valfw_call *call, valfw_buffer_ *request, valfw_buffer_ *reply) {
    const valfw_entry_ *entry = valfw_entry_for_(valfw_take_text_(request));
    int kind = valfw_header_of_(request)->kind;
    valfw_function function = kind == VALFW_VALIDATE_ ? entry->validator : entry->kernel;
    int64_t i, nanoseconds, count = 0;
    size_t swept = 0;
    valfw_take_int_(request); /* the time limit, which is the supervisor's to keep */
    valfw_take_regions_(call, request);
    call->tensor_count = (int64_t)valfw_take_size_(request, VALFW_MOST_);
    for (i = 0; i < call->tensor_count; i++) valfw_take_tensor_(call, request, &call->tensors[i]);
    call->attribute_count = (int64_t)valfw_take_size_(request, VALFW_MOST_);
    for (i = 0; i < call->attribute_count; i++)
        valfw_take_attribute_(request, &call->attributes[i]);
    if (kind == VALFW_TIME_) {
        count = valfw_take_int_(request);
        swept = valfw_take_size_(request, SIZE_MAX / 2);
    }
    if (request->bad || !function || (kind != VALFW_RUN_ && kind != VALFW_VALIDATE_ && count < 1))
        valfw_abandon_(call, VALFW_BROKEN_, "the request is bad, or names no kernel", "");

    if (kind == VALFW_TIME_)
        nanoseconds = valfw_time_(call, function, count, swept);
    else
        nanoseconds = valfw_invoke_(call, function, 1);
    valfw_begin_reply_(reply, call->shared, 0, nanoseconds);
    valfw_put_patches_(reply, call);
}

__attribute__((noreturn)) static inline void valfw_work_(valfw_shared_ *shared, int in, int out) {
    static valfw_call call;
    static valfw_buffer_ request, reply;
    int received;
    call.shared = shared;
    while ((received = valfw_receive_frame_(in, &request)) != VALFW_ENDED_) {
        if (received == VALFW_RECEIVED_) valfw_answer_(&call, &request, &reply);
        if (received != VALFW_RECEIVED_ || reply.bad)
            valfw_abandon_(&call, VALFW_SKIPPED_, "the target has too little memory", "");
        valfw_header_of_(&reply)->length = reply.size - VALFW_HEADER_BYTES_;
        if (!valfw_write_(out, reply.bytes, reply.size)) break;
    }
    exit(0); /* with the exit handlers, which write coverage and profiles */
}

/* ---- The supervisor -------------------------------------------------------------------------- */

typedef struct {
    int in, out;                         /* to the host */
    int requests, replies, prints;       /* to the worker */
    const valfw_entry_ *entry;           /* the kernel that the worker is for */
    valfw_shared_ *shared;
    valfw_buffer_ request, reply, printed;
} valfw_supervisor_;

/* The worker, which leads a process group, or 0. It is global for the signal handler's sake. */
static inline volatile pid_t *valfw_worker_(void) {
    static volatile pid_t worker;
    return &worker;
}

/* Ends the worker and all that it has started. Returns its status, as waitpid gives it. */
static inline int valfw_kill_worker_(void) {
    pid_t worker = *valfw_worker_();
    int status = 0;
    if (!worker) return 0;
    kill(-worker, SIGKILL);
    kill(worker, SIGKILL);
    while (waitpid(worker, &status, 0) < 0 && errno == EINTR) continue;
    *valfw_worker_() = 0;
    return status;
}

static inline void valfw_interrupted_(int number) {
    valfw_kill_worker_();
    _exit(128 + number);
}

static inline void valfw_handle_signals_(int supervising) {
    signal(SIGINT, supervising ? valfw_interrupted_ : SIG_DFL);
    signal(SIGTERM, supervising ? valfw_interrupted_ : SIG_DFL);
    signal(SIGHUP, supervising ? valfw_interrupted_ : SIG_DFL);
    signal(SIGPIPE, supervising ? SIG_IGN : SIG_DFL);
    signal(SIGCHLD, SIG_DFL);
}

static inline int valfw_worker_has_ended_(void) {
    siginfo_t info;
    memset(&info, 0, sizeof info);
    return waitid(P_PID, (id_t)*valfw_worker_(), &info, WEXITED | WNOHANG | WNOWAIT) || info.si_pid;
}

static inline int valfw_start_worker_(valfw_supervisor_ *s) {
    int pipes[6] = {-1, -1, -1, -1, -1, -1}, i;
    int *requests = pipes, *replies = pipes + 2, *prints = pipes + 4;
    pid_t worker = -1;
    s->shared->stage = VALFW_BEFORE_ANY_CALL_;
    if (!pipe(requests) && !pipe(replies) && !pipe(prints)) worker = fork();
    if (worker < 0) {
        snprintf(s->shared->message, sizeof s->shared->message, "it cannot start a process: %s",
                 strerror(errno));
        for (i = 0; i < 6; i++) close(pipes[i]);
        return 0;
    }
    if (!worker) {
        setpgid(0, 0);
#ifdef __linux__
        prctl(PR_SET_PDEATHSIG, SIGKILL); /* a hung kernel must not outlive a killed supervisor */
#endif
        valfw_handle_signals_(0);
        dup2(prints[1], STDOUT_FILENO);
        dup2(prints[1], STDERR_FILENO);
        setvbuf(stdout, NULL, _IONBF, 0); /* or what is printed before a crash would be lost */
        close(s->in);
        close(s->out);
        for (i = 0; i < 6; i++) {
            if (pipes[i] != requests[0] && pipes[i] != replies[1]) close(pipes[i]);
        }
        valfw_work_(s->shared, requests[0], replies[1]);
    }
    *valfw_worker_() = worker;
    close(requests[0]);
    close(replies[1]);
    close(prints[1]);
    s->requests = requests[1];
    s->replies = replies[0];
    s->prints = prints[0];
    fcntl(s->prints, F_SETFL, O_NONBLOCK);
#ifdef __linux__
    /* F_SETPIPE_SZ, which has its name only with _GNU_SOURCE. Large tensors need fewer turns. */
    fcntl(s->requests, 1031, 1 << 20);
    fcntl(s->replies, 1031, 1 << 20);
#endif
    return 1;
}

/* Reads what the worker has printed, and keeps both ends of it. Returns whether more may come. */
static inline int valfw_collect_prints_(valfw_supervisor_ *s) {
    static const char cut[] = "\n... left out ...\n";
    const size_t kept = VALFW_PRINTED_KEPT_, head = kept + sizeof cut - 1;
    valfw_buffer_ *printed = &s->printed;
    char chunk[4096];
    ssize_t got = 1;
    int round;
    /* A bounded number, since a kernel may print for ever. It is more than a pipe holds. */
    for (round = 0; round < 512 && (got = read(s->prints, chunk, sizeof chunk)) > 0; round++) {
        valfw_append_(printed, chunk, (size_t)got);
        if (printed->size > head + 2 * kept) {
            memcpy(printed->bytes + kept, cut, sizeof cut - 1);
            memmove(printed->bytes + head, printed->bytes + printed->size - kept, kept);
            printed->size = head + kept;
        }
    }
    return got != 0;
}

/* Gives the worker so long to exit by itself, and then ends it. Returns its status. */
static inline int valfw_stop_worker_(valfw_supervisor_ *s, int milliseconds) {
    int status;
    if (!*valfw_worker_()) return 0;
    close(s->requests);
    while (milliseconds-- > 0 && !valfw_worker_has_ended_()) poll(NULL, 0, 1);
    status = valfw_kill_worker_();
    valfw_collect_prints_(s);
    close(s->replies);
    close(s->prints);
    return status;
}

enum { VALFW_ANSWERED_, VALFW_DIED_, VALFW_HUNG_, VALFW_HOST_LEFT_, VALFW_NO_ROOM_ };

static inline int valfw_await_reply_(valfw_supervisor_ *s, int64_t milliseconds) {
    struct pollfd files[3] = {{s->replies, POLLIN, 0}, {s->prints, POLLIN, 0}, {s->in, POLLIN, 0}};
    valfw_buffer_ *reply = &s->reply;
    int64_t deadline = 0;
    valfw_clear_(reply);
    for (;;) {
        if (poll(files, 3, VALFW_POLL_MILLISECONDS_) < 0) continue;
        if (files[2].revents) return VALFW_HOST_LEFT_; /* it sends nothing while it waits */
        if (files[1].revents && !valfw_collect_prints_(s)) files[1].fd = -1;
        if (files[0].revents) {
            unsigned char *room = valfw_reserve_(reply, 64 << 10);
            ssize_t got = room ? read(s->replies, room, 64 << 10) : 0;
            if (got <= 0) return room ? VALFW_DIED_ : VALFW_NO_ROOM_;
            reply->size += (size_t)got;
            if (reply->size >= VALFW_HEADER_BYTES_ &&
                reply->size - VALFW_HEADER_BYTES_ == valfw_header_of_(reply)->length)
                return VALFW_ANSWERED_;
        } else if (valfw_worker_has_ended_()) { /* a process of the kernel's holds the pipe open */
            return VALFW_DIED_;
        } else if (s->shared->stage == VALFW_IN_KERNEL_) {
            /* Only the kernel's own time counts, and not that of moving its tensors. */
            int64_t now = valfw_nanoseconds_() / 1000000;
            if (!deadline) deadline = now + milliseconds;
            if (now > deadline) return VALFW_HUNG_;
        }
    }
}

/* Systems number their signals differently. */
static inline const char *valfw_signal_name_(int number) {
#define VALFW_NAME_(name) case name: return #name;
    switch (number) {
        VALFW_NAME_(SIGSEGV) VALFW_NAME_(SIGBUS) VALFW_NAME_(SIGILL) VALFW_NAME_(SIGFPE)
        VALFW_NAME_(SIGABRT) VALFW_NAME_(SIGTRAP) VALFW_NAME_(SIGKILL) VALFW_NAME_(SIGSYS)
    default: return "";
    }
}

/* The reply for a worker that gave none. */
static inline void valfw_reply_for_worker_(valfw_supervisor_ *s, int status, int code,
                                           const char *message) {
    valfw_shared_ *shared = s->shared;
    shared->status = status;
    if (message) snprintf(shared->message, sizeof shared->message, "%s", message);
    /* The kernel's stray writes may have reached this memory too. */
    shared->message[sizeof shared->message - 1] = 0;
    if (shared->regions < 0 || shared->regions > VALFW_MOST_) shared->regions = 0;
    valfw_begin_reply_(&s->reply, shared, code, 0);
    valfw_put_int_(&s->reply, 0);
}

static inline int valfw_holds_(const valfw_buffer_ *buffer, const char *text) {
    size_t i, length = strlen(text);
    for (i = 0; i + length <= buffer->size; i++)
        if (!memcmp(buffer->bytes + i, text, length)) return 1;
    return 0;
}

/* Has the request answered, but for what was printed. Returns 0 if the host has gone. */
static inline int valfw_delegate_(valfw_supervisor_ *s) {
    const valfw_entry_ *entry = valfw_entry_for_(valfw_take_text_(&s->request));
    int64_t milliseconds = valfw_take_int_(&s->request);
    int outcome = VALFW_DIED_, status;
    /* Each kernel gets a new process, where no other's stray write or thread can harm it. */
    if (entry != s->entry) valfw_stop_worker_(s, 1000);
    s->entry = entry;
    valfw_clear_(&s->printed);
    s->shared->status = VALFW_DONE_;
    s->shared->message[0] = 0;
    s->shared->regions = 0;
    if (!*valfw_worker_() && !valfw_start_worker_(s)) {
        valfw_reply_for_worker_(s, VALFW_BROKEN_, 0, NULL);
        return 1;
    }
    if (valfw_write_(s->requests, s->request.bytes, s->request.size))
        outcome = valfw_await_reply_(s, milliseconds);
    if (outcome == VALFW_ANSWERED_) {
        valfw_collect_prints_(s);
        /* UBSan reports each line once in a process, so later cases would pass. */
        if (valfw_holds_(&s->printed, " runtime error: ")) valfw_stop_worker_(s, 0);
        return 1;
    }
    status = valfw_stop_worker_(s, outcome == VALFW_DIED_ ? 1000 : 0);
    if (outcome == VALFW_HUNG_)
        valfw_reply_for_worker_(s, VALFW_TIMED_OUT_, 0, "");
    else if (outcome == VALFW_NO_ROOM_)
        valfw_reply_for_worker_(s, VALFW_SKIPPED_, 0, "the target has too little memory");
    else if (WIFSIGNALED(status))
        valfw_reply_for_worker_(s, VALFW_KILLED_, WTERMSIG(status),
                                valfw_signal_name_(WTERMSIG(status)));
    else if (WEXITSTATUS(status) == VALFW_ABANDONED_ && s->shared->status != VALFW_DONE_)
        valfw_reply_for_worker_(s, s->shared->status, 0, NULL);
    else
        valfw_reply_for_worker_(s, VALFW_EXITED_, WEXITSTATUS(status), "");
    return outcome != VALFW_HOST_LEFT_;
}

/* The model of the first processor that Linux lists, or nothing. Arm has only a part number. */
static inline void valfw_put_processor_(valfw_buffer_ *hello) {
    char line[256], name[256] = "";
    FILE *file = fopen("/proc/cpuinfo", "r");
    while (file && !*name && fgets(line, sizeof line, file)) {
        if (sscanf(line, "model name : %200[^\n]", name) != 1)
            sscanf(line, "CPU part : %200[^\n]", name);
    }
    if (file) fclose(file);
    valfw_put_text_(hello, name);
}

static inline int valfw_say_hello_(valfw_supervisor_ *s) {
    const valfw_entry_ *entry, *end = valfw_entry_for_("");
    valfw_marker_ poison = VALFW_POISON_;
    struct utsname host;
    char target[2 * sizeof host];
    memset(&host, 0, sizeof host);
    uname(&host);
    snprintf(target, sizeof target, "%s %s%s", host.sysname, host.machine, poison ? ", ASan" : "");
    valfw_begin_frame_(&s->reply);
    valfw_put_text_(&s->reply, target);
    valfw_put_int_(&s->reply, end - valfw_entries_);
    for (entry = valfw_entries_; entry < end; entry++) {
        if (!entry->kernel) {
            fprintf(stderr, "valfw.h: %s has a validator, but no kernel\n", entry->op);
            return 0;
        }
        valfw_put_text_(&s->reply, entry->op);
        valfw_put_text_(&s->reply, entry->options);
        valfw_put_int_(&s->reply, entry->validator != NULL);
    }
    valfw_put_processor_(&s->reply);
    return valfw_send_frame_(s->out, &s->reply, VALFW_HELLO_, 0);
}

/* Returns the status for main. */
static inline int valfw_supervise_(valfw_supervisor_ *s) {
    for (;;) {
        int received = valfw_receive_frame_(s->in, &s->request);
        const valfw_header_ *header = valfw_header_of_(&s->request);
        if (received == VALFW_ENDED_) return 0;
        if (received == VALFW_TOO_LARGE_) {
            valfw_clear_(&s->printed);
            valfw_reply_for_worker_(s, VALFW_SKIPPED_, 0, "the target has too little memory");
        } else if (received == VALFW_GARBLED_ || header->body_sum != valfw_body_sum_(&s->request)) {
            fprintf(stderr, "valfw.h: a request was garbled, or is not of protocol %d\n",
                    VALFW_PROTOCOL);
            return 2;
        } else if (!valfw_delegate_(s)) {
            return 0;
        }
        valfw_put_bytes_(&s->reply, s->printed.bytes, s->printed.size);
        if (!valfw_send_frame_(s->out, &s->reply, VALFW_REPLY_, header->serial)) return 2;
    }
}

static inline int valfw_serve(void) {
    static valfw_supervisor_ s;
    const struct rlimit no_cores = {0, 0}; /* crashes are expected here */
    const int rights = PROT_READ | PROT_WRITE;
    void *shared = mmap(NULL, sizeof *s.shared, rights, MAP_SHARED | MAP_ANON, -1, 0);
    int nothing = open("/dev/null", O_RDONLY), status;
    fflush(NULL);
    /* The protocol gets descriptors of its own, which no printf or scanf can reach. */
    s.in = dup(STDIN_FILENO);
    s.out = dup(STDOUT_FILENO);
    if (shared == MAP_FAILED || nothing < 0 || s.in < 0 || s.out < 0) {
        perror("valfw.h: the runner cannot start");
        return 2;
    }
    dup2(nothing, STDIN_FILENO);
    close(nothing);
    dup2(STDERR_FILENO, STDOUT_FILENO);
    s.shared = (valfw_shared_ *)shared;
    setrlimit(RLIMIT_CORE, &no_cores);
    valfw_handle_signals_(1);
    status = valfw_say_hello_(&s) ? valfw_supervise_(&s) : 2;
    valfw_stop_worker_(&s, 1000);
    return status;
}

#endif
