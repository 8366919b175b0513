#include "api/front_end.h"
