#include "base/options.h"

INTERNAL_DEFINITION counter option_values[OPTION_COUNT];
