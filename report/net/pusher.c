#include "report/net/pusher.h"

#include <ctype.h>

#include "format/base/clock.h"
#include "format/base/file.h"
#include "format/base/pool.h"
#include "format/base/text.h"
#include "format/base/units.h"
#include "report/net/http_client.h"

#define MAX_QUEUED_REQUESTS 360
#define MAX_QUEUED_BYTES (16 * MIB)
/* The server refuses what is an hour old. */
#define MAX_AGE (55 * 60 * SECOND)
#define FIRST_BACKOFF (500 * MILLISECOND)
#define LONGEST_BACKOFF (30 * SECOND)
#define LONGEST_RETRY_AFTER (600 * SECOND)
/* Half of the server's default limit. */
#define BYTES_PER_SECOND 2000000
#define MAX_SECRET_SIZE (64 * KIB)
#define MAX_REASON_LENGTH 300

struct queued_request {
    struct pyroscope_request request;
    uint64_t birth;
};

struct pusher {
    const struct pusher_options *options;
    struct http_client *client;
    char *url;
    pthread_t thread;
    bool has_thread;
    uint64_t deadline; /* atomic; UINT64_MAX until it is finishing */

    struct series_leases leases; /* of the thread that adds */

    pthread_mutex_t lock;
    pthread_cond_t changed;
    VEC(struct queued_request) queue; /* the one being sent is not in it */
    size_t queued_bytes;
    struct push_counts counts;

    uint64_t next_attempt, backoff;
    uint64_t not_before; /* what the server asks for, which finishing heeds too */
    char *last_trouble;
};

PRINTF_LIKE(2) static void tell(const struct pusher *pusher, const char *format, ...)
{
    AUTO_FREE char *message = FORMAT_ARGUMENTS(format);
    pusher->options->tell(message);
}

/* `text` stays empty if there is no such secret. */
static struct error *read_secret(const struct secret *secret, struct buf *text)
{
    const int code = secret->path ? file_read_all(secret->path, MAX_SECRET_SIZE, text) : 0;
    if (code)
        return error_os(code, "cannot read %s", secret->path);
    if (!secret->path && secret->text)
        buf_add_text(text, secret->text);
    while (text->size && isspace(text->bytes[text->size - 1]))
        text->size--;
    if ((secret->path && !text->size) || strcspn(buf_text(text), "\r\n") < text->size)
        return error_new("the credential in %s is not one line of text",
                         secret->path ? secret->path : "the environment");
    return NULL;
}

static void blank_out(char *text, const char *secret)
{
    for (char *at = text; *secret && (at = strstr(at, secret)); at += strlen(secret))
        memset(at, '*', strlen(secret));
}

/* A server may repeat what it was sent, as it came or decoded. */
static char *reason_in(struct buf *body, const char *bearer, const char *basic_auth,
                       const char *url)
{
    char *text = buf_text(body);
    const char *host = strstr(url, "://") + strlen("://");
    AUTO_FREE char *in_url = xstrndup(host, strcspn(host, "@/"));
    const char *const pairs[] = {basic_auth, host[strlen(in_url)] == '@' ? in_url : ""};
    blank_out(text, bearer);
    for (size_t i = 0; i < ARRAY_SIZE(pairs); i++)
        blank_out(text, strchr(pairs[i], ':') ? strchr(pairs[i], ':') + 1 : pairs[i]);
    for (char *at = text; (at = strstr(at, "Basic "));) {
        at += strlen("Basic ");
        memset(at, '*', strcspn(at, " \"'\n"));
    }
    size_t length = strnlen(text, MAX_REASON_LENGTH);
    while (length && isspace((unsigned char)text[length - 1]))
        length--;
    return xstrndup(text, length);
}

/* The error's code is the status of the reply, or 0 if none came. */
static struct error *send_once(struct pusher *pusher, const struct buf *body, uint64_t *retry_after)
{
    const struct pusher_options *options = pusher->options;
    AUTO_BUF struct buf bearer = {0};
    AUTO_BUF struct buf basic_auth = {0};
    struct error *error = error_first(read_secret(&options->bearer, &bearer),
                                      read_secret(&options->basic_auth, &basic_auth));
    if (error) {
        error->code = 0;
        return error;
    }
    AUTO_FREE char *authorization = xasprintf("Authorization: Bearer %s", buf_text(&bearer));
    AUTO_FREE char *tenant = xasprintf("X-Scope-OrgID: %s", options->tenant ? options->tenant : "");
    AUTO_VEC text_vec headers = {0};
    VEC_PUSH(&headers, "Content-Type: application/proto");
    VEC_PUSH(&headers, "Connect-Protocol-Version: 1");
    VEC_PUSH(&headers, "Expect:");
    if (bearer.size)
        VEC_PUSH(&headers, authorization);
    if (options->tenant)
        VEC_PUSH(&headers, tenant);
    const struct http_request request = {pusher->url,
                                         options->ca_file,
                                         basic_auth.size ? buf_text(&basic_auth) : NULL,
                                         &headers,
                                         body,
                                         options->timeout,
                                         &pusher->deadline};
    struct http_reply reply;
    error = http_post(pusher->client, &request, &reply);
    if (!error && reply.status / 100 != 2) {
        AUTO_FREE char *reason =
            reason_in(&reply.body, buf_text(&bearer), buf_text(&basic_auth), pusher->url);
        error = error_coded((int)reply.status, "HTTP %ld%s%s", reply.status, *reason ? ": " : "",
                            reason);
    }
    *retry_after = MIN(reply.retry_after, LONGEST_RETRY_AFTER);
    buf_deinit(&reply.body);
    return error;
}

static bool may_pass(int status)
{
    return !status || status == 408 || status == 429 || status >= 500;
}

/* Jitter keeps a fleet from coming back all at once. */
static void back_off(struct pusher *pusher, const char *trouble, uint64_t retry_after)
{
    if (!pusher->last_trouble || strcmp(trouble, pusher->last_trouble) != 0)
        tell(pusher, "cannot push, and will try again: %s", trouble);
    free(pusher->last_trouble);
    pusher->last_trouble = xstrdup(trouble);
    pusher->backoff = CLAMP(2 * pusher->backoff, FIRST_BACKOFF, LONGEST_BACKOFF);
    const uint64_t now = clock_now();
    const uint64_t delay =
        pusher->backoff / 2 + hash_bytes(&now, sizeof now) % (pusher->backoff / 2);
    const bool is_finishing = __atomic_load_n(&pusher->deadline, __ATOMIC_RELAXED) != UINT64_MAX;
    pusher->not_before = now + retry_after;
    pusher->next_attempt = now + MAX(is_finishing ? MIN(delay, SECOND) : delay, retry_after);
}

static struct queued_request take_oldest(struct pusher *pusher)
{
    const struct queued_request oldest = pusher->queue.items[0];
    VEC_SPLICE(&pusher->queue, 0, 1, 0);
    pusher->queued_bytes -= oldest.request.body.size;
    return oldest;
}

static void drop_oldest(struct pusher *pusher, const char *reason)
{
    struct queued_request oldest = take_oldest(pusher);
    pusher->counts.dropped += oldest.request.periods;
    tell(pusher, "dropped a profile of %s samples: %s", format_count(oldest.request.periods).text,
         reason);
    buf_deinit(&oldest.request.body);
}

/* Called with the lock held, which it lets go of meanwhile. */
static void send_oldest(struct pusher *pusher)
{
    struct queued_request oldest = take_oldest(pusher);
    uint64_t retry_after = 0;
    pthread_mutex_unlock(&pusher->lock);
    struct error *error = send_once(pusher, &oldest.request.body, &retry_after);
    pthread_mutex_lock(&pusher->lock);
    if (error && may_pass(error->code)) {
        back_off(pusher, error->message, retry_after);
        VEC_SPLICE(&pusher->queue, 0, 0, 1);
        pusher->queue.items[0] = oldest;
        pusher->queued_bytes += oldest.request.body.size;
        error_destroy(error);
        return;
    }
    if (error)
        tell(pusher, "the server refused a profile of %s samples: %s",
             format_count(oldest.request.periods).text, error->message);
    else if (pusher->last_trouble)
        tell(pusher, "pushing works again");
    *(error ? &pusher->counts.refused : &pusher->counts.delivered) += oldest.request.periods;
    free(TAKE(pusher->last_trouble));
    pusher->backoff = 0;
    pusher->next_attempt = pusher->not_before =
        clock_now() + oldest.request.counted_size * SECOND / BYTES_PER_SECOND;
    buf_deinit(&oldest.request.body);
    error_destroy(error);
}

static void *run(void *argument)
{
    struct pusher *pusher = argument;
    pthread_setname_np(pthread_self(), "sprof-pusher");
    pthread_mutex_lock(&pusher->lock);
    for (uint64_t now; (now = clock_now()) < pusher->deadline &&
                       (pusher->queue.count || pusher->deadline == UINT64_MAX);) {
        if (!pusher->queue.count)
            pthread_cond_wait(&pusher->changed, &pusher->lock);
        else if (now - pusher->queue.items[0].birth > MAX_AGE)
            drop_oldest(pusher, "it is too old for the server");
        else if (pusher->next_attempt >= pusher->deadline)
            break;
        else if (now < pusher->next_attempt)
            condition_wait_until(&pusher->changed, &pusher->lock, pusher->next_attempt);
        else
            send_oldest(pusher);
    }
    pthread_mutex_unlock(&pusher->lock);
    return NULL;
}

struct error *pusher_create(const struct pusher_options *options, struct pusher **pusher)
{
    if (!text_starts_with(options->url, "http://") && !text_starts_with(options->url, "https://"))
        return error_new("the address of Pyroscope must begin with http:// or https://");
    AUTO_BUF struct buf secret = {0};
    TRY(read_secret(&options->bearer, &secret));
    secret.size = 0;
    TRY(read_secret(&options->basic_auth, &secret));
    if (secret.size && !strchr(buf_text(&secret), ':'))
        return error_new("the credential for basic authentication must be USER:PASSWORD");
    struct http_client *client = NULL;
    TRY(http_client_create(&client));
    size_t length = strlen(options->url) -
                    (text_ends_with(options->url, PYROSCOPE_ROUTE) ? strlen(PYROSCOPE_ROUTE) : 0);
    length -= options->url[length - 1] == '/';
    *pusher = NEW(struct pusher);
    **pusher = (struct pusher){.options = options,
                               .client = client,
                               .url = xasprintf("%.*s" PYROSCOPE_ROUTE, (int)length, options->url),
                               .deadline = UINT64_MAX,
                               .lock = PTHREAD_MUTEX_INITIALIZER};
    condition_init(&(*pusher)->changed);
    return NULL;
}

void pusher_add(struct pusher *pusher, const struct profile *window, const text_vec *comments)
{
    AUTO_VEC pyroscope_request_vec requests = {0};
    CLEANUP(series_vec_deinit) series_vec series = {0};
    const bool had_run_out = pusher->leases.ran_out;
    series_divide(&pusher->leases, clock_now(), window, &pusher->options->labels, &series);
    if (pusher->leases.ran_out && !had_run_out)
        tell(pusher,
             "there are too many services, cgroups or labels for a series each, so some are "
             "pushed with fewer labels");
    pyroscope_encode(window, &pusher->options->labels, &series, comments, &requests);
    pthread_mutex_lock(&pusher->lock);
    VEC_FOR (request, &requests) {
        VEC_PUSH(&pusher->queue,
                 {*request, clock_now() - window->quality.figures[QUALITY_WALL_TIME]});
        pusher->queued_bytes += request->body.size;
    }
    while (pusher->queue.count > MAX_QUEUED_REQUESTS || pusher->queued_bytes > MAX_QUEUED_BYTES)
        drop_oldest(pusher, "the queue is full");
    pusher->has_thread = pusher->has_thread || thread_start(&pusher->thread, run, pusher) == 0;
    pthread_cond_signal(&pusher->changed);
    pthread_mutex_unlock(&pusher->lock);
}

struct push_counts pusher_finish(struct pusher *pusher)
{
    pthread_mutex_lock(&pusher->lock);
    __atomic_store_n(&pusher->deadline, clock_now() + pusher->options->timeout, __ATOMIC_RELAXED);
    pusher->next_attempt = pusher->not_before;
    pthread_cond_signal(&pusher->changed);
    pthread_mutex_unlock(&pusher->lock);
    if (pusher->has_thread)
        pthread_join(pusher->thread, NULL);
    while (pusher->queue.count)
        drop_oldest(pusher, pusher->last_trouble ? pusher->last_trouble : "there was no time left");
    const struct push_counts counts = pusher->counts;
    http_client_destroy(pusher->client);
    pthread_cond_destroy(&pusher->changed);
    VEC_FREE(&pusher->queue);
    series_leases_deinit(&pusher->leases);
    free(pusher->last_trouble);
    free(pusher->url);
    free(pusher);
    return counts;
}
