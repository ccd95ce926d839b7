# One face in one frame. Lengths are metres, in the frame of the array's header.

string EYES_OPEN=open
string EYES_LOWERED=lowered
string EYES_CLOSED=closed
string EYES_HIDDEN=hidden

# Five letters. Stays with a face that comes back within 10 s, if it is surely the same.
string id
# The part of the image that the face covers.
sensor_msgs/RegionOfInterest box
# The ROS4HRI face frame: origin at the sellion, x out of the face, z up.
geometry_msgs/Pose head

# Between the eyes.
geometry_msgs/Point origin
# Unit vector from the eyes toward what they look at, calibrated and filtered. Zero unless gaze_valid.
geometry_msgs/Vector3 direction
# False when the eyes are closed or hidden.
bool gaze_valid
# Standard deviation of the direction's error along each axis. NaN unless gaze_valid.
float32 sigma_deg
# From the camera to origin.
float32 distance
# True for EYES_CLOSED alone.
bool eyes_closed

# Probability that direction is aimed at the robot. It needs no dwell.
float32 robot_probability
# True from robot_look_started to robot_look_ended.
bool looking_at_robot
# The object between its object_look_started and object_look_ended, else empty.
string target

# One of the constants above. Lowered eyes look down, and have a ray. Hidden eyes are covered,
# turned away or outside the image.
string eyes
GazePoint gaze_point
# A photograph or a poster. It starts no look, and is never engaged.
bool is_picture
# Of origin, in metres a second, against fixed_frame.
geometry_msgs/Vector3 velocity
# True from engaged to disengaged.
bool engaged
# The id of another face that this one looks at, else empty.
string looking_at_face
