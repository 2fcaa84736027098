// Adds up the areas of shapes that are all of one class.
#include <cstdio>
#include <vector>

struct Shape {
    long side = 3;
    virtual long area() const { return side * side; }
};

__attribute__((noipa)) long total_area(const std::vector<Shape *> &shapes) {
    long total = 0;
    for (const Shape *shape : shapes) /* hot */
        total += shape->area();
    return total;
}

int main() {
    std::vector<Shape> kept(1000);
    std::vector<Shape *> shapes;
    for (Shape &shape : kept)
        shapes.push_back(&shape);
    long total = 0;
    for (int round = 0; round < 75000; round++)
        total += total_area(shapes);
    std::printf("%ld\n", total);
}
