/* shale.dll: the override of the UCRT, for whichever program loads it. */
#define SHALE_DLL
#define SHALE_API __declspec(dllexport)

/* NOLINTBEGIN(bugprone-suspicious-include): one artefact is one translation unit. */
#include "override/object.c"

#include "override/windows/children.c"
#include "override/windows/dll_start.c"
#include "override/windows/inject.c"
#include "override/windows/modules.c"
/* NOLINTEND(bugprone-suspicious-include) */
