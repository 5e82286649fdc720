"""Runs a command as root would in Docker on Linux 4.14: few capabilities, no Landlock, no namespaces."""

import errno
import os
import sys

DOCKER_CAPABILITIES = "chown dac_override fowner fsetid kill setgid setuid setpcap sys_chroot mknod setfcap"
WITH_DOCKER_CAPABILITIES = ["setpriv", "--bounding-set", ",+".join(["-all", *DOCKER_CAPABILITIES.split()])]
LANDLOCK_CALLS = (444, 445, 446)

if __name__ == "__main__":
    import pyseccomp

    rules = pyseccomp.SyscallFilter(pyseccomp.ALLOW)
    rules.set_attr(pyseccomp.Attr.CTL_NNP, 0)
    for call in (*LANDLOCK_CALLS, "unshare", "setns", "mount", "clone3", "pidfd_open", "close_range"):
        rules.add_rule(pyseccomp.ERRNO(errno.ENOSYS), call)
    rules.load()
    os.execvp("setpriv", [*WITH_DOCKER_CAPABILITIES, *sys.argv[1:]])
