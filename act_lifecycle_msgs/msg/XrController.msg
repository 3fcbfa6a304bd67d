std_msgs/Header header
string hand

bool grip
float32 trigger
bool primary
bool secondary
float32[2] axis

geometry_msgs/Pose pose
int64 stamp_ns  # the sender's clock when the pose was sampled, of any epoch; 0 if it gave none
