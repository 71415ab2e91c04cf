int run_everywhere(void);

int main(void) { return run_everywhere(); }
