void gcc_tables(void);
void gcc_bare(void);
void clang_tables(void);
void clang_bare(void);

int main(void)
{
    gcc_tables();
    gcc_bare();
    clang_tables();
    clang_bare();
    return 0;
}
