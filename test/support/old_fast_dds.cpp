// A participant in domain 0 on the system's Fast DDS, which takes its profile from the environment as a ROS node does.
// It publishes its name, and prints each participant that it finds and each name that it hears.

#include <chrono>
#include <cstring>
#include <iostream>
#include <set>
#include <string>
#include <thread>

#include <fastdds/dds/domain/DomainParticipant.hpp>
#include <fastdds/dds/domain/DomainParticipantFactory.hpp>
#include <fastdds/dds/domain/DomainParticipantListener.hpp>
#include <fastdds/dds/publisher/DataWriter.hpp>
#include <fastdds/dds/publisher/Publisher.hpp>
#include <fastdds/dds/subscriber/DataReader.hpp>
#include <fastdds/dds/subscriber/SampleInfo.hpp>
#include <fastdds/dds/subscriber/Subscriber.hpp>

static_assert(FASTRTPS_VERSION_MAJOR == 2 && FASTRTPS_VERSION_MINOR < 12, "must discover as Humble's Fast DDS does");

using namespace eprosima::fastdds::dds;
namespace rtps = eprosima::fastrtps::rtps;

struct Name { char text[32]; };

struct NameType : TopicDataType {
    NameType() { setName("Name"); m_typeSize = sizeof(Name); m_isGetKeyDefined = false; }
    bool serialize(void* name, rtps::SerializedPayload_t* payload) override {
        payload->length = sizeof(Name);
        return std::memcpy(payload->data, name, sizeof(Name));
    }
    bool deserialize(rtps::SerializedPayload_t* payload, void* name) override {
        return std::memcpy(name, payload->data, sizeof(Name));
    }
    std::function<uint32_t()> getSerializedSizeProvider(void*) override { return [] { return sizeof(Name); }; }
    void* createData() override { return new Name(); }
    void deleteData(void* name) override { delete static_cast<Name*>(name); }
    bool getKey(void*, rtps::InstanceHandle_t*, bool) override { return false; }
};

void print(const std::string& line) { std::cout << line + "\n" << std::flush; }

struct Listener : DomainParticipantListener {
    void on_participant_discovery(DomainParticipant*, rtps::ParticipantDiscoveryInfo&& found) override {
        print("found " + found.info.m_participantName.to_string());
    }
};

int main(int, char** arguments) {
    auto* factory = DomainParticipantFactory::get_instance();
    factory->load_profiles();
    auto qos = factory->get_default_participant_qos();
    qos.name(arguments[1]);
    Listener listener;
    auto* participant = factory->create_participant(0, qos, &listener, StatusMask::none());
    TypeSupport(new NameType()).register_type(participant);
    auto* topic = participant->create_topic("names", "Name", TOPIC_QOS_DEFAULT);
    auto* writer = participant->create_publisher(PUBLISHER_QOS_DEFAULT)->create_datawriter(topic, DATAWRITER_QOS_DEFAULT);
    auto reader_qos = DATAREADER_QOS_DEFAULT;
    reader_qos.history().depth = 100;
    auto* reader = participant->create_subscriber(SUBSCRIBER_QOS_DEFAULT)->create_datareader(topic, reader_qos);
    print("ready");

    Name own{}, received{};
    std::strncpy(own.text, arguments[1], sizeof(Name) - 1);
    std::set<std::string> heard{own.text};
    for (SampleInfo info;; std::this_thread::sleep_for(std::chrono::milliseconds(50))) {
        writer->write(&own);
        while (reader->take_next_sample(&received, &info) == ReturnCode_t::RETCODE_OK) {
            if (info.valid_data && heard.insert(received.text).second) print(std::string("heard ") + received.text);
        }
    }
}
