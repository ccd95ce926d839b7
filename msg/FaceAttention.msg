# What one face attends to in one frame. The probabilities add up to 1.

string id
# Every target but the surfaces, likeliest first.
TargetProbability[] targets
float32 robot_probability
# The robot's likeliest part: "camera", or a name under robot.parts. Empty if it has no chance.
string robot_part
# Of anything else, other faces included. 1 while the gaze is not known.
float32 nothing_probability
# Whether calibration looks that were asked for, or loaded, correct this face's gaze.
bool calibrated
