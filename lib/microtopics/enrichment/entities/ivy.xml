<!-- The class path of the tagger's JVM. -->
<ivy-module version="2.0">
  <info organisation="microtopics" module="tagger"/>
  <configurations>
    <conf name="onnx" description="enough for ONNX models"/>
    <conf name="whole" description="all of Spark NLP, for its model store and TensorFlow models"/>
  </configurations>
  <dependencies defaultconfmapping="*->default">
    <dependency org="org.apache.spark" name="spark-mllib_2.12" rev="3.5.10" conf="onnx,whole"/>
    <dependency org="com.johnsnowlabs.nlp" name="spark-nlp_2.12" rev="5.5.3" conf="whole"/>
    <dependency org="com.johnsnowlabs.nlp" name="spark-nlp_2.12" rev="5.5.3" conf="onnx" transitive="false"/>
    <dependency org="com.microsoft.onnxruntime" name="onnxruntime" rev="1.19.2" conf="onnx"/>
    <dependency org="com.typesafe" name="config" rev="1.4.2" conf="onnx"/>
    <!-- Spark NLP's classes name these, though ONNX models never call them. -->
    <dependency org="org.tensorflow" name="tensorflow-core-api" rev="0.4.2" conf="onnx"/>
    <dependency org="com.amazonaws" name="aws-java-sdk-core" rev="1.12.500" conf="onnx" transitive="false"/>
    <!-- Large parts of Spark that a local session without streaming never loads. -->
    <exclude org="org.rocksdb" conf="onnx"/>
    <exclude org="org.apache.curator"/>
    <exclude org="org.apache.zookeeper"/>
  </dependencies>
</ivy-module>
