/* bpf/judge.h: decide what a confined task may do with a path, and report what it may not. */
#pragma once
#include "bpf/arguments.h"
#include "bpf/first.h"
#include "bpf/hook.h"
#include "bpf/table.h"

enum { JUDGE_MAX_FDS = 1024 };

enum judgement { JUDGE_ALLOWED, JUDGE_REFUSED, JUDGE_CROSSES };

struct question {
    struct place place;
    __u32 rights; /* TABLE_BIT()s, all of which are needed */
    __u16 op;
    __u16 is_spelled; /* the scratch target holds the path already */
};

static __always_inline int judge_errno(int judgement)
{
    if (judgement == JUDGE_ALLOWED)
        return LSM_ALLOW;
    return judgement == JUDGE_CROSSES ? -EXDEV : -EACCES;
}

static __always_inline struct mnt_namespace *namespace_of_current(void)
{
    return bpf_get_current_task_btf()->nsproxy->mnt_ns;
}

/* Spells and judges a place. Returns CAUSE_RULE, or why it has no name and so no rights.
 *
 * A file on another namespace's mount, such as the caller's stdin, has none: its path there may
 * mean another file here, in a private /tmp say. */
VERIFIED_ONCE int judge_place(const struct sandbox_entry *box, const struct place *place,
                              struct text *text, struct table_verdict *out)
{
    if (!box || !place || !text || !out)
        return CAUSE_UNNAMEABLE;
    *out = (struct table_verdict){ 0 };
    text_clear(text);

    const int walked = text_prepend_path(text, place);

    if (walked == WALK_TOO_LONG)
        return CAUSE_TOO_LONG;
    if (walked != WALK_NAMED || namespace_of(place->vfsmount) != namespace_of_current())
        return CAUSE_UNNAMEABLE;
    table_judge_text(box->table, text, out);
    return CAUSE_RULE;
}

struct holding {
    struct place place;
    __u64 mode, found;
};

static long holding_step(__u32 fd, struct holding *holding)
{
    const struct file *file = file_of_descriptor(fd);

    if (!file)
        return LOOP_AGAIN;

    const struct place place = place_of_file(file);

    if (place.dentry != holding->place.dentry || place.vfsmount != holding->place.vfsmount ||
        (BPF_CORE_READ(file, f_mode) & holding->mode) != holding->mode)
        return LOOP_AGAIN;
    holding->found = true;
    return LOOP_DONE;
}

/* `echo > /dev/stdout` opens the caller's file again. That gains nothing if the task holds it open
 * for as much already. */
VERIFIED_ONCE int judge_is_held(const struct question *question)
{
    if (!question || (question->op != DENIAL_READ && question->op != DENIAL_WRITE))
        return false;

    struct holding holding = {
        .place = question->place,
        .mode = (question->rights & TABLE_BIT(TABLE_READ) ? FMODE_READ : 0) |
                (question->rights & TABLE_BIT(TABLE_WRITE) ? FMODE_WRITE : 0),
    };

    bpf_loop(JUDGE_MAX_FDS, holding_step, &holding, 0);
    return holding.found != 0;
}

/* Fills in the rule behind the first of the missing rights. */
VERIFIED_ONCE int judge_blame(struct attempt *attempt, const struct table_verdict *verdict,
                              __u32 wanted)
{
    if (!attempt || !verdict)
        return 0;

    const __u32 missing = wanted & ~verdict->rights;

    if (missing & TABLE_BIT(TABLE_WRITE)) {
        attempt->rule = verdict->rule[TABLE_WRITE];
    } else if (missing & TABLE_BIT(TABLE_SYMLINK)) {
        attempt->rule = verdict->rule[TABLE_SYMLINK];
        attempt->cause = CAUSE_SYMLINK;
    } else if (missing & (TABLE_BIT(TABLE_EXEC) | TABLE_BIT(TABLE_MAP))) {
        attempt->rule = verdict->rule[missing & TABLE_BIT(TABLE_EXEC) ? TABLE_EXEC : TABLE_MAP];
        if (attempt->rule == 0 && (verdict->rights & TABLE_BIT(TABLE_READ)))
            attempt->cause = CAUSE_NOT_LISTED;
    } else {
        attempt->rule = verdict->rule[TABLE_READ];
    }
    return 0;
}

static __always_inline int judge_refuse(const struct sandbox_entry *box, struct attempt *attempt,
                                        struct scratch *scratch)
{
    const bool is_exec = attempt->op == DENIAL_EXEC;

    if (is_exec)
        arguments_of_call(&scratch->to);
    report_denial(box, attempt, &scratch->target, is_exec ? &scratch->to : NULL);
    return attempt->traits & ATTEMPT_SPARED ? JUDGE_ALLOWED : JUDGE_REFUSED;
}

/* A program that is spared is opened, executed and mapped, which is one attempt. */
VERIFIED_ONCE int judge_is_part_of_exec(const struct question *question)
{
    const struct task_struct *task = (void *)bpf_get_current_task();

    if (!question)
        return false;
    return question->op == DENIAL_MAP
               ? BPF_CORE_READ(task, mm, exe_file, f_path.dentry) == question->place.dentry
               : question->op == DENIAL_EXEC && question->rights == TABLE_BIT(TABLE_READ);
}

/* Reports what was allowed, if that is asked for. */
VERIFIED_ONCE int judge_note(const struct sandbox_entry *box, const struct question *question,
                             const struct text *path)
{
    if (!question || question->op > DENIAL_SETATTR ||
        (question->op <= DENIAL_WRITE && !first_has_contents(question->place.dentry)))
        return 0;

    struct attempt attempt = attempt_of(question->op, CAUSE_ALLOWED);

    first_report(box, &attempt, path, NULL);
    attempt.op = DENIAL_READ;
    return question->op == DENIAL_WRITE && (question->rights & TABLE_BIT(TABLE_READ))
               ? first_report(box, &attempt, path, NULL)
               : 0;
}

/* Pipes, sockets and memfds have no path, and are the holder's to use. But code in a memfd is on
 * nobody's list. */
static __always_inline int judge_pathless(const struct sandbox_entry *box,
                                          const struct question *question, struct scratch *scratch)
{
    if (!(box->flags & SANDBOX_EXEC_LISTED) ||
        (question->op != DENIAL_EXEC && question->op != DENIAL_MAP))
        return JUDGE_ALLOWED;

    struct attempt attempt = attempt_of(question->op, CAUSE_MEMFD);

    if ((box->flags & SANDBOX_SPARES_MEMFD) && judge_is_part_of_exec(question))
        return JUDGE_ALLOWED;
    attempt.traits = box->flags & SANDBOX_SPARES_MEMFD ? ATTEMPT_SPARED : 0;
    text_clear(&scratch->target);
    text_prepend_path(&scratch->target, &question->place);
    return judge_refuse(box, &attempt, scratch);
}

/* The one decision behind every hook that has a single path. Returns an enum judgement. */
VERIFIED_ONCE int judge_question(const struct sandbox_entry *box, const struct question *question,
                                 struct scratch *scratch)
{
    struct table_verdict verdict = { 0 };
    int cause = CAUSE_RULE;

    if (!box || !question)
        return JUDGE_REFUSED;
    if (!scratch) {
        hook_report(box, question->op, CAUSE_NO_MEMORY, 0);
        return JUDGE_REFUSED;
    }

    const struct mnt_namespace *namespace = namespace_of(question->place.vfsmount);

    if (namespace == MNT_NS_INTERNAL)
        return judge_pathless(box, question, scratch);
    if (question->is_spelled && namespace == namespace_of_current())
        table_judge_text(box->table, &scratch->target, &verdict);
    else
        cause = judge_place(box, &question->place, &scratch->target, &verdict);
    if ((verdict.rights & question->rights) == question->rights) {
        if (question->op != DENIAL_READ || (box->flags & SANDBOX_AUDIT_READ))
            judge_note(box, question, &scratch->target);
        return JUDGE_ALLOWED;
    }
    if (cause == CAUSE_UNNAMEABLE && judge_is_held(question))
        return JUDGE_ALLOWED;

    struct attempt attempt = attempt_of(question->op, cause);

    if ((verdict.rights & TABLE_SPARED(question->rights)) == TABLE_SPARED(question->rights)) {
        if (judge_is_part_of_exec(question))
            return JUDGE_ALLOWED;
        attempt.traits = ATTEMPT_SPARED;
    }
    judge_blame(&attempt, &verdict, question->rights);
    return judge_refuse(box, &attempt, scratch);
}

/* A link or a rename. */
struct move {
    struct place from, to;
    __u32 op;
    __u16 from_type, to_type; /* S_IFMT of what goes each way; 0 for nothing */
};

static __always_inline __u32 rights_to_arrive(__u16 type)
{
    return TABLE_BIT(TABLE_WRITE) | (type == S_IFLNK ? TABLE_BIT(TABLE_SYMLINK) : 0);
}

static __always_inline int judge_move_ends(const struct move *move,
                                           const struct table_verdict *from,
                                           const struct table_verdict *to, struct attempt *attempt)
{
    const __u32 from_needs = rights_to_arrive(move->to_type);
    const __u32 to_needs = rights_to_arrive(move->from_type);

    /* Everything in a directory changes its path with it. EXDEV makes `mv` copy and delete instead,
     * and then each file is judged on its own. */
    if ((from->rights & from_needs) == from_needs && (to->rights & to_needs) == to_needs) {
        attempt->cause = CAUSE_MOVES_RULES;
        return (move->from_type == S_IFDIR || move->to_type == S_IFDIR) && from->tree != to->tree
                   ? JUDGE_CROSSES
                   : JUDGE_ALLOWED;
    }
    if (move->op == DENIAL_LINK && !(from->rights & TABLE_BIT(TABLE_READ))) {
        judge_blame(attempt, from, TABLE_BIT(TABLE_READ));
        return JUDGE_REFUSED;
    }
    if (move->op == DENIAL_LINK ? (to->rights & to_needs) != to_needs
                                : (from->rights & from_needs) == from_needs) {
        judge_blame(attempt, to, to_needs);
        return JUDGE_REFUSED;
    }
    judge_blame(attempt, from, from_needs);
    if (move->op != DENIAL_LINK)
        return JUDGE_REFUSED;
    /* A second name would make a read-only file writable. A copy would not. */
    attempt->cause = CAUSE_GAINS_RIGHTS;
    return JUDGE_CROSSES;
}

static __always_inline void take_spared(struct table_verdict *verdict)
{
    verdict->tree = TABLE_SPARED_TREE(verdict->rights);
    verdict->rights /= TABLE_SPARED(1);
}

/* Judges a refused move again, by the rights that its ends are spared. It uses the verdicts up. */
VERIFIED_ONCE int judge_spared_move(const struct move *move, struct table_verdict *from,
                                    struct table_verdict *to, struct attempt *attempt)
{
    if (!move || !from || !to || !attempt)
        return JUDGE_REFUSED;

    const __u32 rule = attempt->rule;
    const __u8 cause = attempt->cause;

    take_spared(from);
    take_spared(to);
    attempt->rule = 0;
    attempt->cause = CAUSE_RULE;

    const int judgement = judge_move_ends(move, from, to, attempt);

    if (judgement == JUDGE_ALLOWED) {
        attempt->rule = rule;
        attempt->cause = cause;
        attempt->traits = ATTEMPT_SPARED;
    }
    return judgement;
}

/* Returns an enum judgement. */
VERIFIED_ONCE int judge_move(const struct sandbox_entry *box, const struct move *move)
{
    struct scratch *scratch = hook_scratch();
    struct table_verdict from = { 0 }, to = { 0 };

    if (!box || !move)
        return JUDGE_REFUSED;
    if (!scratch) {
        hook_report(box, move->op, CAUSE_NO_MEMORY, 0);
        return JUDGE_REFUSED;
    }

    const int from_cause = judge_place(box, &move->from, &scratch->target, &from);
    const int to_cause = judge_place(box, &move->to, &scratch->to, &to);
    struct attempt attempt = attempt_of(move->op, from_cause ? from_cause : to_cause);
    const bool is_named = attempt.cause == CAUSE_RULE;
    int judgement = is_named ? judge_move_ends(move, &from, &to, &attempt) : JUDGE_REFUSED;

    if (judgement != JUDGE_ALLOWED) {
        if (is_named && (box->flags & SANDBOX_SPARES))
            judgement = judge_spared_move(move, &from, &to, &attempt);
        report_denial(box, &attempt, &scratch->target, &scratch->to);
    } else {
        attempt.cause = CAUSE_ALLOWED;
        first_report(box, &attempt, &scratch->target, &scratch->to);
    }
    return judgement;
}

static __always_inline int check_confined_place(const struct sandbox_entry *box,
                                                struct dentry *dentry, struct vfsmount *vfsmount,
                                                __u32 rights, enum denial_op op)
{
    const struct question question = { { dentry, vfsmount }, rights, op, false };

    return judge_errno(judge_question(box, &question, hook_scratch()));
}

static __always_inline int check_place(struct dentry *dentry, struct vfsmount *vfsmount,
                                       __u32 rights, enum denial_op op)
{
    struct sandbox_entry box = { 0 };

    return hook_is_confined(&box) ? check_confined_place(&box, dentry, vfsmount, rights, op)
                                  : LSM_ALLOW;
}

static __always_inline int check_path(const struct path *path, __u32 rights, enum denial_op op)
{
    return check_place(path->dentry, path->mnt, rights, op);
}
