# Where a gaze ray meets a surface, in the frame of the array's header.

# The surface's name. Empty if the ray meets none, and the other fields are then zero.
string surface
geometry_msgs/Point position
# Of position, row by row, in square metres. It follows from the ray's error and lies in the surface.
float64[9] covariance
