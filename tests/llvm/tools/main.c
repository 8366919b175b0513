/* Stands for any tool. */
int main(void) {
    return 0;
}
