// <linux/kfd_ioctl.h> includes this name, which Debian's kernel headers leave out in favour of libdrm's copy.
#pragma once

#include <libdrm/drm.h>
