# The recorder's status for programs. One is published with each line of the status text, which is for people.
# Subscribe with transient-local durability and a depth above 1, because IDLE follows FINISHED at once.

string STATE_IDLE="IDLE"
string STATE_ARMED="ARMED"
string STATE_RECORDING="RECORDING"
string STATE_SAVING="SAVING"
string STATE_FINISHED="FINISHED"
string STATE_UNAVAILABLE="UNAVAILABLE"

string OUTCOME_SAVED="SAVED"
string OUTCOME_REJECTED="REJECTED"
string OUTCOME_DISCARDED="DISCARDED"

int64 NO_EPISODE=-1

string state
int64 episode     # the episode's number, from ARMED to FINISHED; otherwise NO_EPISODE
string outcome    # what became of the episode; empty unless FINISHED
string reason     # a fixed code: why it is or will be rejected, was refused or cancelled, or is unavailable
string path       # the saved or rejected file; empty if there is none, or if the disk has not answered yet
string detail     # for display only; its wording may change
