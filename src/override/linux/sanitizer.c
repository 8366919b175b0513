/* AddressSanitizer's shared runtime refuses to start behind a preloaded library, in case that hides
 * its malloc. Shale passes every call on to it, so this turns the check off. A program's own
 * definition comes first. */
const char *address_sanitizer_options(void) __asm__("__asan_default_options") __attribute__((weak));

const char *address_sanitizer_options(void) {
    return "verify_asan_link_order=0";
}
