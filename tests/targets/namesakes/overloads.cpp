#include "burn.h"

#define ALWAYS_INLINE __attribute__((always_inline))

struct Order {
};

struct Book {
    KEEP Book() { BURN(30); }
    KEEP void get() { BURN(40); }
    KEEP void get(const Order &) { BURN(40); }
    KEEP void get() const { BURN(40); }
};

/* Constructing these takes two variants of one constructor. */
struct Shelf : virtual Order {
    KEEP Shelf() { BURN(30); }
};
struct Library : Shelf {
};

namespace {
inline ALWAYS_INLINE void scale(int) { BURN(40); }
inline ALWAYS_INLINE void scale(double) { BURN(40); }
}

template <typename Job> KEEP void apart(const Job &job)
{
    void (Job::*volatile call)() const = &Job::operator();
    (job.*call)();
}

KEEP void visit(int) { apart([] { BURN(40); }); }
KEEP void visit(char) { apart([] { BURN(40); }); }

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
    const auto both_ways = []() ALWAYS_INLINE { BURN(30); };
    both_ways();
    apart(both_ways);
}
