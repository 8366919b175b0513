/* Built as a static program, and as a library that has no malloc. */
int main(void) {
    return 0;
}
