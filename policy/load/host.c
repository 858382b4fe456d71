/* policy/load/host.c: what a host policy may not say. */
#include "policy/load/host.h"

#include "policy/origin.h"

static int check_setting(const struct setting *setting, struct error *err)
{
    if (setting->slot == SETTING_IMAGE)
        return origin_fail(&setting->origin, err,
                           "a host policy cannot choose the image; remove it, and write 'provider: "
                           "docker' to allow only containers");
    if (setting->slot == SETTING_ENGINE && setting->number == POLICY_ENGINE_LANDLOCK)
        return origin_fail(&setting->origin, err,
                           "a host policy can ask for the lsm engine, and not for the weaker one; "
                           "remove this key");
    return 0;
}

int host_check_policy(const struct load *load, struct error *err)
{
    const struct policy *policy = &load->policy;

    for (size_t i = 0; i < load->settings.count; i++)
        if (check_setting(&load->settings.items[i], err) < 0)
            return error_result(err);
    if (policy->audit_paths.count > 0)
        return origin_fail(
            &policy->audit_paths.items[0].origin, err,
            "a host policy's audit.allowed holds for every path; remove audit.paths");
    if (load->empty_net_allow.file && !policy_grants_network(policy))
        return origin_fail(&load->empty_net_allow, err,
                           "a host policy that grants no network allows all of it; remove this key "
                           "for that, or write 'deny: [\"*\"]' for none");
    if (load->empty_exec_allow.file && policy->exec_allow.count == 0)
        return origin_fail(&load->empty_exec_allow, err,
                           "with this, no sandbox on the host could run anything; list the "
                           "programs, or remove the key to allow all");
    return 0;
}
