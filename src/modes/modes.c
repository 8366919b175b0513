/* NOLINTBEGIN(bugprone-suspicious-include) */
#include "os/guard.c"

#include "modes/extent.c"
#include "modes/front_end.c"
#include "modes/harden.c"
#include "modes/quarantine.c"
#include "modes/seal.c"
#include "modes/tagging.c"
/* NOLINTEND(bugprone-suspicious-include) */
