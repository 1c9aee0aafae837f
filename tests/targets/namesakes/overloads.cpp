#include "burn.h"

#define ALWAYS_INLINE __attribute__((always_inline))

struct Order {
};

struct Book {
    KEEP Book() { BURN(15); }
    KEEP void get() { BURN(20); }
    KEEP void get(const Order &) { BURN(20); }
    KEEP void get() const { BURN(20); }
};

/* Constructing these takes two variants of one constructor. */
struct Shelf : virtual Order {
    KEEP Shelf() { BURN(15); }
};
struct Library : Shelf {
};

namespace {
inline ALWAYS_INLINE void scale(int) { BURN(20); }
inline ALWAYS_INLINE void scale(double) { BURN(20); }
}

template <typename Job> KEEP void apart(const Job &job)
{
    void (Job::*volatile call)() const = &Job::operator();
    (job.*call)();
}

KEEP void visit(int) { apart([] { BURN(20); }); }
KEEP void visit(char) { apart([] { BURN(20); }); }

int main()
{
    Book book;
    book.get();
    book.get(Order());
    static_cast<const Book &>(book).get();
    Shelf shelf;
    Library library;
    scale(1);
    scale(1.0);
    visit(1);
    visit('1');
    const auto both_ways = []() ALWAYS_INLINE { BURN(15); };
    both_ways();
    apart(both_ways);
}
