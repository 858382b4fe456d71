/* audit/key.c: the host's Ed25519 key, which signs checkpoints. */
#include "audit/key.h"

#include <fcntl.h>
#include <sodium.h>
#include <string.h>
#include <sys/stat.h>

#include "audit/chain.h"
#include "base/arena.h"
#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "base/scope.h"

enum { MAX_PUBLIC_FILE = 64 * 1024, PUBLIC_MODE = 0644 };

_Static_assert(KEY_SECRET_BYTES == crypto_sign_SECRETKEYBYTES, "libsodium's form of the key");

/* Synced before it has its name: a power failure must not leave a key that is empty. */
static int make_secret(struct arena *arena, const char *path, struct error *err)
{
    const char *draft = arena_printf(arena, "%s.new", path);
    unsigned char seed[crypto_sign_SEEDBYTES];

    unlink(draft);

    SCOPED(scope_close)
    const int fd = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);

    randombytes_buf(seed, sizeof(seed));
    if (fd >= 0 && file_write_fd(fd, seed, sizeof(seed)) == 0 && fsync(fd) == 0 &&
        rename(draft, path) == 0)
        return 0;
    error_describe(err, errno, "cannot make %s: %m", path);
    unlink(draft);
    return error_result(err);
}

static int read_secret(const char *path, struct key *out, struct error *err)
{
    SCOPED(scope_close) const int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    unsigned char seed[crypto_sign_SEEDBYTES + 1], public[crypto_sign_PUBLICKEYBYTES];
    struct stat st;

    if (fd < 0 || fstat(fd, &st) < 0)
        return error_set(err, errno, "cannot open %s: %m", path);
    if (st.st_uid != geteuid() || (st.st_mode & (S_IRWXG | S_IRWXO)))
        return error_set(err, EPERM,
                         "%s must be root's alone; use `chown root` and `chmod 600` on it", path);
    if (read(fd, seed, sizeof(seed)) != crypto_sign_SEEDBYTES)
        return error_set(err, EPERM, "%s holds no key; restore it, or remove it to get a new one",
                         path);
    crypto_sign_seed_keypair(public, out->secret, seed);
    sodium_bin2hex(out->public.hex, sizeof(out->public.hex), public, sizeof(public));
    return 0;
}

/* Earlier keys stay, since the log may still hold what they signed. */
static int publish(struct arena *arena, const char *path, const struct key_public *key,
                   struct error *err)
{
    char *known = "";

    file_read(arena, AT_FDCWD, path, MAX_PUBLIC_FILE, &known, NULL);
    if (strstr(known, key->hex))
        return 0;

    const char *text = arena_printf(arena, "%s\n%s", key->hex, known);
    const int result = file_replace(AT_FDCWD, path, text, strlen(text));

    if (result < 0)
        return error_set(err, -result, "cannot write %s: %s", path, strerror(-result));
    chmod(path, PUBLIC_MODE);
    return 0;
}

int key_open(const char *directory, struct key *out, struct error *err)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    const char *path = path_join(&arena, directory, KEY_SECRET_FILE);
    struct key key;

    if (sodium_init() < 0)
        return error_set(err, EIO, "cannot start libsodium");
    if ((access(path, F_OK) < 0 && errno == ENOENT && make_secret(&arena, path, err) < 0) ||
        read_secret(path, &key, err) < 0 ||
        publish(&arena, path_join(&arena, directory, KEY_PUBLIC_FILE), &key.public, err) < 0)
        return error_result(err);
    *out = key;
    return 0;
}

struct key_signature key_sign(const struct key *key, const char *text)
{
    unsigned char bytes[crypto_sign_BYTES];
    struct key_signature signature;

    crypto_sign_detached(bytes, NULL, (const unsigned char *)text, strlen(text), key->secret);
    sodium_bin2hex(signature.hex, sizeof(signature.hex), bytes, sizeof(bytes));
    return signature;
}

bool key_has_signed(const struct key_public *key, const char *text,
                    const struct key_signature *signature)
{
    unsigned char public[crypto_sign_PUBLICKEYBYTES], bytes[crypto_sign_BYTES];

    return sodium_hex2bin(public, sizeof(public), key->hex, KEY_DIGITS, NULL, NULL, NULL) == 0 &&
           sodium_hex2bin(bytes, sizeof(bytes), signature->hex, KEY_SIGNATURE_DIGITS, NULL, NULL,
                          NULL) == 0 &&
           crypto_sign_verify_detached(bytes, (const unsigned char *)text, strlen(text), public) ==
               0;
}

int key_set_read(struct key_set *set, const char *path, struct error *err)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    char *text = NULL;
    const int result = file_read(&arena, AT_FDCWD, path, MAX_PUBLIC_FILE, &text, NULL);
    bool is_valid = true;

    if (result < 0)
        return error_set(err, -result, "cannot read %s: %s", path, strerror(-result));
    for (const char *word; is_valid && (word = strsep(&text, " \t\r\n"));)
        is_valid = !word[0] || key_set_add(set, word);
    if (!is_valid || set->count == 0)
        return error_set(err, EINVAL,
                         "%s must hold 1 to %d public keys of %d hexadecimal digits, one a line",
                         path, KEY_MAX_IN_SET, KEY_DIGITS);
    return 0;
}

bool key_set_add(struct key_set *set, const char *hex)
{
    struct key_public key;

    if (!chain_is_hex(hex, KEY_DIGITS))
        return false;
    memcpy(key.hex, hex, sizeof(key.hex));
    if (!key_set_has(set, &key) && set->count < KEY_MAX_IN_SET)
        set->keys[set->count++] = key;
    return key_set_has(set, &key);
}

bool key_set_has(const struct key_set *set, const struct key_public *key)
{
    for (size_t i = 0; i < set->count; i++)
        if (strcmp(set->keys[i].hex, key->hex) == 0)
            return true;
    return false;
}
