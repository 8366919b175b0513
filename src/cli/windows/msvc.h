/* Included first by Microsoft's compiler, which lacks the attributes that check formats. */
#define __attribute__(attributes)
