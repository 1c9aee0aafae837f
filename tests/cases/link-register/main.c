void with_tables(void);
void without_tables(void);

int main(void)
{
    with_tables();
    without_tables();
    return 0;
}
